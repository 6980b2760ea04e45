import { type Command, parse, type Word, type WordPart } from "unbash";

/** A word of a command line. */
export interface Value {
  text: string;
  /** False where the shell would put something else in. */
  isLiteral: boolean;
  isQuoted: boolean;
}

export interface CurlCall {
  /** In order, each under its long name. */
  options: { name: string; value: Value }[];
  operands: Value[];
}

const LONG_NAMES: Record<string, string> = { d: "data", H: "header", T: "upload-file" };
const SHORT_WITH_VALUE = /[AbcCdDeEFHKmoPQrtTuUwxXyYz]/;
const LONG_WITH_VALUE = /^(?:data(?:-\w+)?|json|header|upload-file|user|request|output|write-out|referer)$/;
const SHELL = /(?:^|\/)(?:ba|z|da)?sh$/;
const WRAPPER = /(?:^|\/)(?:sudo|env|command|exec|nohup|time|timeout|nice|xargs)$/;
const CURL = /(?:^|\/)curl$/;

/** Every curl that a shell command would run, in pipelines, loops, substitutions and `sh -c` too. */
export function curlCalls(script: string): CurlCall[] {
  const commands: Command[] = [];
  // Serialising visits every node, which spares a walker that knows each kind.
  JSON.stringify(parse(script), (_, node) => {
    if (node?.type === "Command") commands.push(node);
    return node;
  });
  return commands.flatMap(({ name, suffix }) => {
    const words = [name, ...suffix].flatMap((word) => (word?.type === "Word" ? [toValue(word)] : []));
    const isProgram = ({ text }: Value): boolean => CURL.test(text) || SHELL.test(text);
    const [program, ...args] = words.slice(WRAPPER.test(words[0]?.text ?? "") ? words.findIndex(isProgram) : 0);
    if (CURL.test(program?.text ?? "")) return [readArguments(args)];
    const flag = SHELL.test(program?.text ?? "") ? args.findIndex(({ text }) => /^-\w*c$/.test(text)) : -1;
    return flag < 0 ? [] : curlCalls(args[flag + 1]?.text ?? "");
  });
}

function toValue({ value, text, parts = [] }: Word): Value {
  const isLiteral = (part: WordPart): boolean =>
    part.type === "DoubleQuoted" ? part.parts.every(isLiteral) : !/Expansion|Substitution/.test(part.type);
  return { text: value, isLiteral: parts.every(isLiteral), isQuoted: /['"]/.test(text) };
}

function readArguments(args: Value[]): CurlCall {
  const call: CurlCall = { options: [], operands: [] };
  for (let word = args.shift(); word; word = args.shift()) {
    const { text } = word;
    const add = (name: string, joined: string | undefined, hasValue: boolean): void => {
      const value = joined === undefined && hasValue ? args.shift() : { ...word, text: joined ?? "" };
      if (value) call.options.push({ name, value });
    };
    const [, long, joined] = /^--([\w.-]+)(?:=(.*))?$/s.exec(text) ?? [];
    if (long) add(long, joined, LONG_WITH_VALUE.test(long));
    else if (!text.startsWith("-")) call.operands.push(word);
    else {
      const end = text.search(SHORT_WITH_VALUE);
      if (text.slice(0, end < 0 ? undefined : end).includes("G")) add("get", "", false);
      if (end > 0) add(LONG_NAMES[text.charAt(end)] ?? "other", text.slice(end + 1) || undefined, true);
    }
  }
  return call;
}
