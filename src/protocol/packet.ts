/** What is handed to a transport: one ntfy publish. */
export interface Draft {
  topic: string;
  title: string;
  message: string;
  tags: string[];
  priority: number;
}

/** One ntfy message, as the server reports it. The local bus uses the same shape. */
export interface Packet extends Partial<Draft> {
  id: string;
  /** Unix seconds, by the server's clock. */
  time: number;
  expires?: number;
  event: string;
  topic: string;
  encoding?: string;
  attachment?: { url: string; size?: number };
}

export const PRIORITIES = ["min", "low", "default", "high", "urgent"] as const;
export const MIN_PRIORITY = 1;
export const DEFAULT_PRIORITY = 3;

export function priorityOf(name: string | undefined): number | undefined {
  return name === undefined ? undefined : (PRIORITIES as readonly string[]).indexOf(name) + 1;
}

// A long topic is cut, so that its siblings stay within ntfy's 64 characters.
export const controlTopic = (topic: string): string => `${topic.slice(0, 60)}-ctl`;
export const bulkTopic = (topic: string): string => `${topic.slice(0, 59)}-bulk`;

/** Checked by hand, as a schema would double the cost of a long replay. */
export function isPacket(value: unknown): value is Packet {
  if (typeof value !== "object" || value === null) return false;
  const { id, time, event, topic, title, message, tags, priority, attachment } = value as Record<keyof Packet, unknown>;
  return (
    event === "message" &&
    typeof id === "string" &&
    isId(id) &&
    typeof time === "number" &&
    time >= 0 &&
    time < 1e11 &&
    typeof topic === "string" &&
    typeof (title ?? "") === "string" &&
    typeof (message ?? "") === "string" &&
    typeof (priority ?? 0) === "number" &&
    (!tags || (Array.isArray(tags) && tags.every((tag) => typeof tag === "string"))) &&
    (!attachment || typeof (attachment as { url?: unknown }).url === "string")
  );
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
