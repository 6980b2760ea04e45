import { BusError } from "../base/error.ts";
import { BROADCAST, BROADCAST_KEY, isConnector, isName, NAME_PATTERN, NAME_RULE, nameKey } from "./names.ts";

export interface Route {
  /** Empty when the title routes nowhere. */
  from: string;
  /** As written, except that a broadcast is always `ALL`. */
  to: string[];
  subject: string;
}

export const MAX_TITLE_BYTES = 1024;
export const USUAL_TITLE_LENGTH = 80;

const SYMBOL_POINTER = /→|➡\uFE0F?|👉[\u{1F3FB}-\u{1F3FF}]?|--?>/u;
const ANY_POINTER = new RegExp(`${SYMBOL_POINTER.source}|\\s[tT][oO]\\s`, "u");
const ANY_NAME = new RegExp(NAME_PATTERN, "gu");
const LEADING_LIST = new RegExp(
  String.raw`^\s*@?${NAME_PATTERN}(?:(?:\s*[,&+/]\s*(?:and\s+)?|\s+and\s+)@?${NAME_PATTERN})*`,
  "iu",
);
const PREFIX = /^(?:[^\p{L}\p{N}[(]{0,16}(?:\[[^\]]{0,200}\]|\([^)]{0,200}\))){1,5}\s*/u;

export function parseTitle(title: string | null | undefined): Route {
  const text = (title ?? "").trim();
  const prefix = prefixOf(text);
  return parseRoute(prefix ? text.slice(prefix.length).trim() : text);
}

/** What stands in brackets before a route, such as an alert's `[FIRING:1]`. Its colon does not end the header. */
export function prefixOf(title: string | null | undefined): string | undefined {
  const text = (title ?? "").trim();
  const prefix = PREFIX.exec(text)?.[0];
  return prefix && parseRoute(text.slice(prefix.length)).from ? prefix.trimEnd() : undefined;
}

function parseRoute(text: string): Route {
  // Old servers take titles of any size. Routing never looks past the size that new ones allow.
  const start = text.slice(0, MAX_TITLE_BYTES);
  const colon = start.search(/[:：]/);
  const header = colon < 0 ? start : start.slice(0, colon);
  let pointer = ANY_POINTER.exec(header);
  if (colon < 0 && pointer && /\s/.test(header.slice(0, pointer.index).trim())) pointer = SYMBOL_POINTER.exec(header);
  if (!pointer) return { from: "", to: [], subject: text };

  const listStart = pointer.index + pointer[0].length;
  const afterPointer = header.slice(listStart);
  const list = colon < 0 ? (LEADING_LIST.exec(afterPointer)?.[0] ?? "") : afterPointer;
  return {
    from: header.slice(0, pointer.index).trim(),
    to: recipientsIn(list, afterPointer),
    subject: text.slice(colon < 0 ? listStart + list.length : colon + 1).trim(),
  };
}

export function formatTitle({ from, to, subject }: Route): string {
  return `${from}→${to.join(",")}: ${subject}`.trimEnd();
}

/** `filters` are name keys: an identity's own name, its aliases and, if it takes broadcasts, `all`. */
export function isAddressed(to: readonly string[], filters: readonly string[]): boolean {
  return to.some((name) => filters.includes(nameKey(name)));
}

/** Addressed by name or alias, and not merely as one of everybody. */
export function isNamed(to: readonly string[], filters: readonly string[]): boolean {
  return to.some((name) => name !== BROADCAST && filters.includes(nameKey(name)));
}

export function namesIn(text: string): string[] {
  return (text.match(ANY_NAME) ?? []).filter((word) => !isConnector(word));
}

/** Checks what a user typed, and gives a route whose title parses back to the same. */
export function makeRoute(from: string, recipients: string, subject: string): Route {
  const to = new Map<string, string>();
  for (const name of recipients.split(",").map((entry) => entry.trim())) {
    const isBroadcast = nameKey(name) === BROADCAST_KEY;
    if (!isBroadcast && !isName(name)) {
      const next = `A name is ${NAME_RULE}. Separate several with commas, or use ALL.`;
      throw new BusError("usage", `Cannot route to ${JSON.stringify(name.slice(0, 80))}.`, next);
    }
    to.set(nameKey(name), isBroadcast ? BROADCAST : name);
  }
  if (/[^\P{Cc}\t]|[\u2028\u2029]/u.test(subject)) {
    const next = "Keep the subject to one line, and put the rest in the body.";
    throw new BusError("usage", "The subject holds a newline or another control character.", next);
  }
  return { from, to: [...to.values()], subject: subject.toWellFormed().trim() };
}

export function withoutRe(subject: string): string {
  return subject.replace(/^(?:re\s*[:：]\s*)+/i, "");
}

/** What is left of a subject when a person types it again. */
export function subjectKey(subject: string): string {
  return nameKey(withoutRe(subject).replace(/\s+/g, " ").trim());
}

function recipientsIn(list: string, recipientHalf: string): string[] {
  if (/^\s*all\s*$/i.test(recipientHalf)) return [BROADCAST];
  return namesIn(list).filter((name) => name === BROADCAST || nameKey(name) !== BROADCAST_KEY);
}
