import { isoSeconds, SECOND } from "../base/time.ts";
import { asText } from "../protocol/body.ts";
import type { Trust } from "../protocol/signature.ts";
import type { Route } from "../protocol/title.ts";
import { clip, defuse, quoteBlock, quoted, shownName } from "./quote.ts";

export interface Message extends Route {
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

export interface Rendered {
  text: string;
  /** False for a preview, which does not count as reading. */
  isWhole: boolean;
}

const PREVIEW_LENGTH = 600;
const MAX_SUBJECT_LENGTH = 1024;

export function messageJson(message: Message): Record<string, unknown> {
  const { id, time, from, to, subject, body, replyTo, trust, incomplete } = message;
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
  };
}

export function routeLine({ from, to, subject }: Route, subjectLength = MAX_SUBJECT_LENGTH): string {
  const header = from || to.length > 0 ? `${shownName(from)} → ${clip(to.join(","), 200)}: ` : "";
  return header + quoted(subject, subjectLength);
}

/** Shows the body whole if that takes no more than `maxLength` characters, and otherwise a preview. */
export function renderMessage(message: Message, maxLength = Number.POSITIVE_INFINITY): Rendered {
  const { id, time, body, replyTo, trust, incomplete } = message;
  const facts = [
    id,
    isoSeconds(time * SECOND),
    trust,
    replyTo && `answers ${replyTo}`,
    message.asks && "asks for a reply",
  ].filter(Boolean);
  const heading = [`[${facts.join(", ")}] ${routeLine(message)}`];
  if (incomplete) heading.push(`Incomplete: ${incomplete}`);
  const lines = (isWhole: boolean, ...rest: string[]): Rendered => ({
    text: [...heading, ...rest].join("\n"),
    isWhole,
  });

  const text = asText(body);
  if (text === undefined) return lines(false, `${body.length} bytes of binary data: ntfy-bus read ${id} --raw`);
  const block = text.length <= maxLength ? quoteBlock(text) : undefined;
  if (block === undefined || block.length > maxLength) {
    const preview = clip(quoteBlock(text.slice(0, PREVIEW_LENGTH)), PREVIEW_LENGTH);
    return lines(false, preview, `Preview of ${body.length} bytes. For all of it: ntfy-bus read ${id}`);
  }
  if (defuse(text) === text) return lines(true, block);
  return lines(true, block, `Some characters are escaped. For the exact bytes: ntfy-bus read ${id} --raw`);
}

/** The text from `offset` on, as far as `maxLength` characters take it. `next` is where the rest begins. */
export function renderPart(message: Message, offset: number, maxLength: number): { text: string; next?: number } {
  const body = asText(message.body);
  if (body === undefined) return renderMessage(message);
  for (let length = maxLength; ; length = Math.floor(length / 2)) {
    // A cut never falls inside a character.
    const end = offset + length + (/[\ud800-\udbff]/.test(body.charAt(offset + length - 1)) ? 1 : 0);
    const part = body.slice(offset, end);
    if (quoteBlock(part).length > maxLength + 10) continue;
    return {
      text: renderMessage({ ...message, body: Buffer.from(part) }).text,
      next: end < body.length ? end : undefined,
    };
  }
}
