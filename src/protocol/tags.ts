import { isId } from "./packet.ts";

/** The metadata of one packet. Each field travels as a `key=value` tag. */
export interface Tags {
  id: string;
  /** Hash of this packet's message text. */
  hash: string;
  /** Set on traffic that is not mail. */
  kind?: string;
  sentAt?: number;
  /** Names one sender's counter. */
  stream?: string;
  seq?: number;
  /** How many numbers before `seq` were given up unsent. */
  skipped?: number;
  replyTo?: string;
  /** 1 on a question whose sender waits for the answer. */
  asks?: number;
  hops?: number;
  priority?: number;
  part?: number;
  parts?: number;
  /** On a header: how many parts wait on the bulk topic. */
  bulk?: number;
  wholeHash?: string;
  /** `b64`, or `bar` for text between two `|`. */
  encoding?: string;
  /** Whitespace that ntfy would have trimmed, as base64url. */
  pre?: string;
  post?: string;
  key?: string;
  signature?: string;
}

const MARKER = "bus=1";

const TAG_NAMES: Record<keyof Tags, string> = {
  id: "id",
  hash: "h",
  kind: "kind",
  sentAt: "t",
  stream: "s",
  seq: "n",
  skipped: "skip",
  replyTo: "re",
  asks: "ask",
  hops: "hop",
  priority: "p",
  part: "part",
  parts: "of",
  bulk: "bulk",
  wholeHash: "H",
  encoding: "enc",
  pre: "pre",
  post: "post",
  key: "k",
  signature: "sig",
};
const NUMERIC = new Set<keyof Tags>(["sentAt", "seq", "skipped", "asks", "hops", "priority", "part", "parts", "bulk"]);
const FIELDS = new Map(Object.entries(TAG_NAMES).map(([field, name]) => [name, field as keyof Tags]));

export function formatTag(field: keyof Tags, value: string | number): string {
  return `${TAG_NAMES[field]}=${value}`;
}

/** Empty and zero values are left out. */
export function formatTags(tags: Tags): string[] {
  const list = [MARKER];
  for (const field of FIELDS.values()) {
    const value = tags[field];
    if (value) list.push(formatTag(field, value));
  }
  return list;
}

/** Gives nothing for tags that are not ours or not well formed: such a packet is plain mail. */
export function parseTags(list: readonly string[] | null | undefined): Tags | undefined {
  if (!list?.includes(MARKER)) return undefined;
  const values: Partial<Record<keyof Tags, string | number>> = {};
  for (const tag of list) {
    const equals = tag.indexOf("=");
    const field = equals > 0 && FIELDS.get(tag.slice(0, equals));
    if (!field) continue;
    const value = tag.slice(equals + 1);
    const isNumeric = NUMERIC.has(field);
    if (!(isNumeric ? /^\d{1,15}$/ : /^[\w-]{1,100}$/).test(value)) return undefined;
    values[field] = isNumeric ? Number(value) : value;
  }
  const tags = values as Tags;
  return tags.id && tags.hash && isId(tags.id) && isId(tags.replyTo ?? "none") ? tags : undefined;
}
