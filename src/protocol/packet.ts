import * as v from "valibot";

/** What is handed to a transport: one ntfy publish. */
export interface Draft {
  topic: string;
  title: string;
  message: string;
  tags: string[];
  priority: number;
}

const text = v.nullish(v.string());
const wholeNumber = v.pipe(v.number(), v.safeInteger(), v.minValue(0), v.maxValue(1e11));

const packetSchema = v.object({
  id: v.pipe(v.string(), v.check(isId)),
  /** Unix seconds, by the server's clock. */
  time: wholeNumber,
  expires: v.nullish(wholeNumber),
  event: v.picklist(["message", "message_delete"]),
  topic: v.string(),
  title: text,
  message: text,
  tags: v.nullish(v.array(v.string())),
  priority: v.nullish(wholeNumber),
  encoding: text,
  click: text,
  /** A later message or a deletion with the same value takes this one's place. By default it is the id. */
  sequence_id: text,
  attachment: v.nullish(v.object({ url: v.string(), name: text, type: text })),
});

/** One ntfy message, as the server reports it. The local bus uses the same shape. */
export type Packet = v.InferOutput<typeof packetSchema>;

export const PRIORITIES = ["min", "low", "default", "high", "urgent"] as const;
export const MIN_PRIORITY = 1;
export const DEFAULT_PRIORITY = 3;
export const MAX_PRIORITY = 5;

export function priorityOf(name: string | undefined): number | undefined {
  return name === undefined ? undefined : (PRIORITIES as readonly string[]).indexOf(name) + 1;
}

// A long topic is cut, so that its siblings stay within ntfy's 64 characters.
export const controlTopic = (topic: string): string => `${topic.slice(0, 60)}-ctl`;
export const bulkTopic = (topic: string): string => `${topic.slice(0, 59)}-bulk`;

export function isPacket(value: unknown): value is Packet {
  return v.is(packetSchema, value);
}

/** Ids are shown inside commands that an agent runs, so they can be nothing but a plain word. */
export function isId(text: string): boolean {
  return /^\w[\w-]{0,63}$/.test(text);
}

const ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";

export function newId(length = 12): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(length)), (byte) => ID_ALPHABET[byte % 32]).join("");
}

/** The first 132 bits of SHA-256, as base64url. */
export function digest(data: string | Uint8Array): string {
  return Bun.CryptoHasher.hash("sha256", data, "base64url").slice(0, 22);
}

/** The start of SHA-256 as hex, for where only lower-case letters and digits will do. */
export function hexDigest(text: string, length: number): string {
  return Bun.SHA256.hash(text, "hex").slice(0, length);
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
