import type { ArgsDef } from "citty";
import { BusError } from "../base/error.ts";
import { SECOND } from "../base/time.ts";

export const JSON_FLAG = { json: { type: "boolean", description: "Print one JSON object per line" } } as const;

export const LIMIT_FLAG = {
  limit: { type: "string", valueHint: "N", description: "Show at most this many (default 20)" },
} as const;
export const ID_ARG = {
  id: { type: "positional", required: true, description: "A message's id, or the start of one" },
} as const;

/**
 * Refuses what citty would let pass: unknown flags, missing values and stray words. Gives the words in a form that citty
 * cannot misread, even where a body starts with a dash.
 */
export function checkArguments(name: string, definitions: ArgsDef, words: string[]): string[] {
  const refuse = (problem: string, next = `See \`ntfy-bus ${name} --help\`.`): BusError =>
    new BusError("usage", problem, next);
  const flags: string[] = [];
  const positionals: string[] = [];
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, flag, value] = /^(--?[A-Za-z][\w-]*)(?:=(.*))?$/s.exec(word) ?? [];
    if (word === "--") positionals.push(...rest.splice(0));
    else if (flag) flags.push(checkFlag(flag, value));
    else positionals.push(word);
  }
  function checkFlag(flag: string, given: string | undefined): string {
    const negated = definitions[flag.replace(/^--no-/, "")];
    if (negated?.type === "boolean" && negated.default === true && given === undefined) return flag;
    const type = Object.hasOwn(definitions, flag.slice(2)) && flag.startsWith("--") && definitions[flag.slice(2)]?.type;
    if (!type || type === "positional") {
      throw refuse(
        `Unknown flag ${flag}.`,
        `See \`ntfy-bus ${name} --help\`. If it is meant as text, put -- before it.`,
      );
    }
    if (type === "boolean" && given !== undefined) throw refuse(`${flag} takes no value.`);
    if (type === "boolean") return flag;
    const value = given ?? (rest[0]?.startsWith("--") ? undefined : rest.shift());
    if (!value) throw refuse(`${flag} needs a value.`);
    const definition = definitions[flag.slice(2)];
    if (definition?.type !== "enum") return `${flag}=${value}`;
    const options = "options" in definition ? (definition.options ?? []) : [];
    if (options.includes(value.toLowerCase())) return `${flag}=${value.toLowerCase()}`;
    throw refuse(`Invalid value for ${flag}. Expected one of: ${options.join(", ")}.`);
  }

  const slots = Object.entries(definitions).filter(([, { type }]) => type === "positional");
  const missing = slots.slice(positionals.length).find(([, { required }]) => required !== false);
  if (missing) throw refuse(`${missing[0].toUpperCase()} is missing.`);
  if (positionals.length > slots.length) {
    throw refuse(
      "There are too many arguments.",
      `Put quotes around text with spaces. See \`ntfy-bus ${name} --help\`.`,
    );
  }
  return [...flags, "--", ...positionals];
}

export function milliseconds(flag: string, seconds: string | undefined): number | undefined {
  if (seconds === undefined) return undefined;
  if (/^(?:\d+\.?\d*|\.\d+)$/.test(seconds)) return Number(seconds) * SECOND;
  throw new BusError("usage", `${flag} takes a number of seconds.`, `For example: ${flag} 30`);
}

export function limitOf(text: string | undefined, usual: number): number {
  if (text === undefined) return usual;
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new BusError("usage", "--limit takes a whole number above 0.", "For example: --limit 50");
}

export function offsetOf(text: string | undefined): number | undefined {
  if (text === undefined || /^\d{1,9}$/.test(text)) return text === undefined ? undefined : Number(text);
  throw new BusError("usage", "--offset takes a whole number.", "Give the one that the last `read` ended with.");
}
