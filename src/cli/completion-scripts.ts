// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are shell code

import type { ArgDef } from "citty";
import type { CommandEntry } from "./commands.ts";

interface Word {
  word: string;
  description: string;
}

interface Flag extends Word {
  /** Absent if it takes no value, and empty if any will do. */
  values?: string[];
}

interface Outline {
  /** The words that may follow a prefix: the first words after "", and the second words after a first one. */
  menus: [prefix: string, words: Word[]][];
  /** Longer names come first, since a shell takes the first that matches. */
  commands: { name: string; flags: Flag[] }[];
}

export async function outline(entries: Record<string, CommandEntry>): Promise<Outline> {
  const top = new Map<string, string>();
  const families = new Map<string, Word[]>();
  const commands: Outline["commands"] = [];
  for (const [name, { summary, load }] of Object.entries(entries)) {
    const [first = name, second] = name.split(" ");
    if (second) families.set(first, [...(families.get(first) ?? []), { word: second, description: summary }]);
    top.set(first, entries[first]?.summary ?? namesOf(families.get(first) ?? []).join(", "));
    const flags = Object.entries<ArgDef>((await load()).default.args).flatMap(([key, definition]) =>
      flagsOf(key, definition),
    );
    commands.push({ name, flags: [...flags, { word: "--help", description: "Show this command's flags" }] });
  }
  const firstWords = [...top].map(([word, description]) => ({ word, description }));
  firstWords.push({ word: "--help", description: "List the commands" });
  firstWords.push({ word: "--version", description: "Print the version" });
  return { menus: [["", firstWords], ...families], commands: commands.sort((a, b) => b.name.length - a.name.length) };
}

function flagsOf(key: string, definition: ArgDef): Flag[] {
  const flag = { word: `--${key}`, description: definition.description ?? "" };
  if (definition.type === "positional") return [];
  if (definition.type !== "boolean")
    return [{ ...flag, values: ("options" in definition && definition.options) || [] }];
  if (definition.default !== true) return [flag];
  const negative = "negativeDescription" in definition && definition.negativeDescription;
  return [{ word: `--no-${key}`, description: negative || `Do not: ${flag.description}` }];
}

const namesOf = (words: Word[]): string[] => words.map(({ word }) => word);
const quote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
const fishQuote = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;

/** Keeps to bash 3.2, which is what macOS has. */
function bash({ menus, commands }: Outline): string[] {
  const offer = (words: string[]): string => `offers=(${words.map(quote).join(" ")})`;
  return [
    "_ntfy_bus() {",
    "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} offer offers=() IFS=' '",
    "  # Bash cuts --flag=value into three words.",
    "  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD-2]}; fi",
    '  case "${COMP_WORDS[*]:1:COMP_CWORD-1} " in',
    ...menus.map(([prefix, words]) => `    ${quote(`${prefix} `)}) ${offer(namesOf(words))} ;;`),
    ...commands.flatMap(({ name, flags }) => [
      `    ${quote(`${name} `)}*) case $previous in`,
      ...flags.flatMap(({ word, values }) => (values ? [`      ${word}) ${offer(values)} ;;`] : [])),
      `      *) ${offer(namesOf(flags))} ;;`,
      "    esac ;;",
    ]),
    "  esac",
    "  COMPREPLY=()",
    '  for offer in "${offers[@]}"; do if [[ $offer == "$current"* ]]; then COMPREPLY+=("$offer"); fi; done',
    "}",
    "complete -o default -F _ntfy_bus ntfy-bus",
  ];
}

function zsh({ menus, commands }: Outline): string[] {
  const item = ({ word, description }: Word): string => quote(`${word}:${description.replaceAll("\\", "\\\\")}`);
  const spec = ({ word, description, values }: Flag): string => {
    const help = `[${description.replace(/[[\]\\:]/g, "\\$&")}]`;
    return quote(values ? `${word}=${help}:value:${values.length ? `(${values.join(" ")})` : "_files"}` : word + help);
  };
  return [
    "#compdef ntfy-bus",
    "_ntfy-bus() {",
    "  local -a offers",
    '  case "${(j: :)words[2,CURRENT-1]} " in',
    ...menus.flatMap(([prefix, words]) => [
      `    ${quote(`${prefix} `)}) offers=(${words.map(item).join(" ")})`,
      "      _describe command offers ;;",
    ]),
    ...commands.flatMap(({ name, flags }) => [
      `    ${quote(`${name} `)}*) shift ${name.split(" ").length} words; (( CURRENT -= ${name.split(" ").length} ))`,
      `      _arguments -S : ${flags.map(spec).join(" ")} '*:argument:_default' ;;`,
    ]),
    "  esac",
    "}",
    "# Loaded from fpath, this file is the function's first call.",
    'if [[ $funcstack[1] == _ntfy-bus ]]; then _ntfy-bus "$@"; else compdef _ntfy-bus ntfy-bus; fi',
  ];
}

function fish({ menus, commands }: Outline): string[] {
  const line = (pattern: string, what: string, description: string): string =>
    `complete -c ntfy-bus -n "__ntfy_bus_after '${pattern}'" ${what} -d ${fishQuote(description)}`;
  const option = ({ word, values }: Flag): string => {
    if (!values) return `-l ${word.slice(2)}`;
    return `-l ${word.slice(2)} ${values.length ? `-x -a ${fishQuote(values.join(" "))}` : "-r -F"}`;
  };
  return [
    "function __ntfy_bus_after",
    "  set -l words (commandline -opc)",
    "  set -e words[1]",
    '  string match -q -- $argv[1] "$words "',
    "end",
    "complete -c ntfy-bus -f",
    ...menus.flatMap(([prefix, words]) =>
      words.map(({ word, description }) => line(`${prefix} `, `-a ${fishQuote(word)}`, description)),
    ),
    ...commands.flatMap(({ name, flags }) => flags.map((flag) => line(`${name} *`, option(flag), flag.description))),
  ];
}

export const SCRIPTS: Record<string, (outline: Outline) => string[]> = { bash, zsh, fish };
