import { isWord } from "../protocol/names.ts";

// Controls, line separators, bidi overrides and invisible tag characters: all can hide or fake text.
const HIDDEN = /[^\P{Cc}\t\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;
const TAG_START = /<(?=[\s\u200b-\u200f\u2060\ufeff]{0,8}\/|[\u200b-\u200f\u2060\ufeff]|[A-Za-z_!?|])/g;

/** Makes text from the bus inert: no terminal escapes, and nothing that a harness could take for one of its tags. */
export function defuse(text: string): string {
  return withoutControls(text).replace(TAG_START, "‹");
}

export function withoutControls(text: string): string {
  return text.replace(HIDDEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function oneLine(text: string, maxLength = 200): string {
  return clip(defuse(text.slice(0, maxLength + 1).replace(/\s+/g, " ")), maxLength);
}

/** One line between quotes that the text cannot close. */
export function quoted(text: string, maxLength?: number): string {
  return `"${oneLine(text, maxLength).replaceAll('"', "”")}"`;
}

/** A name as it is; anything else that a sender called itself, in quotes. */
export function shownName(name: string): string {
  return isWord(name) ? name : quoted(name, 64);
}

/** Every line starts with a bar, and none of our own lines does. */
export function quoteBlock(text: string): string {
  return `│ ${defuse(text.replace(/\r\n/g, "\n").replace(/\n$/, "")).replaceAll("\n", "\n│ ")}`;
}

export function clip(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength - 1).toWellFormed()}…` : text;
}

export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
