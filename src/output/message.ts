import { isoSeconds, SECOND } from "../base/time.ts";
import { asText } from "../protocol/body.ts";
import type { Trust } from "../protocol/signature.ts";
import type { Route } from "../protocol/title.ts";
import { clip, defuse, oneLine, quoteBlock, quoted, shownName } from "./quote.ts";

/** What a plain client can send beside a title and a body. */
export interface Extras {
  /** The words that came with a file. */
  caption?: string;
  click?: string;
  /** What stood in brackets before the sender, as in `[FIRING:1]`. */
  prefix?: string;
  file?: { name: string; type: string };
}

export interface Message extends Route, Extras {
  id: string;
  /** Unix seconds. */
  time: number;
  body: Uint8Array;
  replyTo: string | null;
  asks: boolean;
  trust: Trust;
  /** Says what is missing, when the body is not all there. */
  incomplete: string | null;
}

/** How much text a reader can take. Harnesses count bytes and lines, not characters. */
export interface Size {
  bytes: number;
  lines: number;
}

export interface Rendered {
  text: string;
  /** False for a preview or a description, which does not count as reading. */
  isWhole: boolean;
}

/** A stretch of a message's text, in characters. */
export interface Excerpt {
  text: string;
  /** Where it ends, and where the whole text does. Both are absent for a binary body, which has no text. */
  span?: { end: number; total: number };
}

/** Codex cuts a tool's output at about 12,000 bytes on a model that it does not know. */
export const SMALL_ROOM: Size = { bytes: 11_000, lines: 1500 };
/** Within Claude Code's 30,000 characters, and OpenCode's 2,000 lines. */
export const USUAL_ROOM: Size = { bytes: 19_500, lines: 1500 };
export const UNLIMITED: Size = { bytes: Number.POSITIVE_INFINITY, lines: Number.POSITIVE_INFINITY };
const PREVIEW_LENGTH = 600;
const MAX_SUBJECT_LENGTH = 1024;

export function sizeOfText(text: string): Size {
  return { bytes: Buffer.byteLength(text), lines: text.split("\n").length };
}

export function fits(text: string, room: Size): boolean {
  const { bytes, lines } = sizeOfText(text);
  return bytes <= room.bytes && lines <= room.lines;
}

/** What is left of the room after this text and a blank line. */
export function roomAfter(room: Size, text: string): Size {
  const { bytes, lines } = sizeOfText(text);
  return { bytes: room.bytes - bytes - 2, lines: room.lines - lines - 1 };
}

export function messageJson(message: Message): Record<string, unknown> {
  const { id, time, from, to, subject, body, replyTo, trust, incomplete, caption, click, prefix } = message;
  const text = asText(body);
  return {
    id,
    time: isoSeconds(time * SECOND),
    from,
    to,
    subject,
    body: text ?? body.toBase64(),
    encoding: text === undefined ? "base64" : undefined,
    reply_to: replyTo,
    trust,
    incomplete: incomplete ?? undefined,
    caption,
    click,
    prefix,
  };
}

export function routeLine({ from, to, subject }: Route, subjectLength = MAX_SUBJECT_LENGTH): string {
  const header = from || to.length > 0 ? `${shownName(from)} → ${clip(to.join(","), 200)}: ` : "";
  return header + quoted(subject, subjectLength);
}

/** Shows the message whole if its text takes no more than `maxBytes` and all of it fits the room. Otherwise, a preview. */
export function renderMessage(message: Message, maxBytes = UNLIMITED.bytes, room = UNLIMITED): Rendered {
  const { id, body, caption = "" } = message;
  const text = textOf(message);
  if (text === undefined) {
    const words = caption && clip(quoteBlock(caption.slice(0, PREVIEW_LENGTH)), PREVIEW_LENGTH);
    return {
      text: framed(message, words, `${body.length} bytes of binary data: ntfy-bus read ${id} --raw`),
      isWhole: false,
    };
  }
  if (caption.length + text.length <= maxBytes) {
    const whole = framed(message, ...blocks(message, caption, text));
    if (fits(whole, room) && Buffer.byteLength(quoteBlock(caption + text)) <= maxBytes)
      return { text: whole, isWhole: true };
  }
  const start = [caption, text]
    .filter(Boolean)
    .map((part) => part.slice(0, PREVIEW_LENGTH))
    .join("\n");
  const preview = clip(quoteBlock(start), PREVIEW_LENGTH);
  return {
    text: framed(message, preview, `Preview of ${body.length} bytes. For all of it: ntfy-bus read ${id}`),
    isWhole: false,
  };
}

/** The caption and the body from `offset` on, as far as the room takes them. */
export function renderExcerpt(message: Message, offset: number, room: Size): Excerpt {
  const body = textOf(message);
  if (body === undefined) return { text: renderMessage(message).text };
  const { caption = "" } = message;
  const all = caption + body;
  for (let length = Math.min(all.length, room.bytes); ; length = Math.floor(length * 0.8)) {
    // A cut never falls inside a character.
    const end = Math.min(
      offset + length + (/[\ud800-\udbff]/.test(all.charAt(offset + length - 1)) ? 1 : 0),
      all.length,
    );
    const part = all.slice(Math.max(offset, caption.length), end);
    const text = framed(message, ...blocks(message, caption.slice(offset, end), part));
    if (fits(text, room) || length < 10) return { text, span: { end, total: all.length } };
  }
}

/** Where the server has typed a file as text, it is shown even if it is not UTF-8. */
function textOf({ body, file }: Message): string | undefined {
  const exact = asText(body);
  if (exact !== undefined || !file?.type.startsWith("text/")) return exact;
  const charset = /charset="?(utf-8|utf-16[lb]e)/i.exec(file.type)?.[1] ?? "windows-1252";
  return new TextDecoder(charset as Bun.Encoding).decode(body);
}

function blocks({ id, body }: Message, caption: string, text: string): string[] {
  const isExact = defuse(text) === text && asText(body) !== undefined;
  return [
    ...(caption ? [quoteBlock(caption), "The file:"] : []),
    quoteBlock(text),
    isExact ? "" : `Some characters are escaped. For the exact bytes: ntfy-bus read ${id} --raw`,
  ];
}

function framed(message: Message, ...lines: string[]): string {
  const { id, time, replyTo, trust, incomplete, prefix, click, file } = message;
  const facts = [
    id,
    isoSeconds(time * SECOND),
    trust,
    replyTo && `answers ${replyTo}`,
    message.asks && "asks for a reply",
  ];
  return [
    `[${facts.filter(Boolean).join(", ")}] ${routeLine(message)}`,
    prefix && `Title prefix: ${quoted(prefix)}`,
    click && `Link: ${quoted(click, 2048)}`,
    file?.name && `File: ${quoted(file.name)}`,
    incomplete && `Incomplete: ${oneLine(incomplete, 400)}`,
    ...lines,
  ]
    .filter(Boolean)
    .join("\n");
}
