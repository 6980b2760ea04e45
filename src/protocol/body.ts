import type { Tags } from "./tags.ts";

export const MAX_BODY_BYTES = 4 * 1024 * 1024;
/** ntfy takes 4,095 bytes. The rest is room for the two bars. */
export const PACKET_BYTES = 4000;
const MAX_READABLE_BYTES = 64_000;
const MAX_BINARY_PARTS = 16;
/** Cuts between characters leave parts a few bytes short, so 64,000 bytes may need one more than 16. */
export const MAX_READABLE_PARTS = 17;
/** The most that a body of the largest size can need, if it does not compress. */
export const MAX_PARTS = 1500;

export type Edges = Pick<Tags, "encoding" | "pre" | "post">;
/** A stretch of a body, in a form that ntfy passes on unchanged. */
export interface EncodedText extends Edges {
  message: string;
}

const MAX_EDGE_BYTES = 32;
/** Go's idea of whitespace, which is not that of `String.trim`. */
const SPACE = /\p{White_Space}/u;

/** The body as a string, unless it holds what ntfy would alter or refuse. */
export function asText(body: Uint8Array): string | undefined {
  if (body.includes(0)) return undefined;
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(body);
  } catch {
    return undefined;
  }
}

/** Cuts a body into parts for the main topic, or gives nothing if it needs the bulk topic. */
export function splitBody(body: Uint8Array, packetBytes: number): EncodedText[] | undefined {
  if (body.length > Math.max(packetBytes, MAX_READABLE_BYTES)) return undefined;
  if (asText(body) !== undefined) return cutText(body, packetBytes).map(encodeText);
  const parts = encodeBinary(body, packetBytes);
  return parts.length <= MAX_BINARY_PARTS ? parts : undefined;
}

export function packBulk(body: Uint8Array): EncodedText[] {
  return encodeBinary(Bun.zstdCompressSync(body), PACKET_BYTES);
}

/** Gives nothing for data that is damaged or would grow past the size limit. */
export function unpackBulk(packed: Uint8Array): Uint8Array | undefined {
  // Bun's own function takes no limit.
  const { zstdDecompressSync } = process.getBuiltinModule("node:zlib");
  try {
    return zstdDecompressSync(packed, { maxOutputLength: MAX_BODY_BYTES });
  } catch {
    return undefined;
  }
}

export function decodeText(message: string, { encoding, pre, post }: Edges): Buffer {
  if (encoding === "b64") return Buffer.from(message, "base64");
  if (encoding === "bar") return Buffer.from(message.slice(1, -1));
  const edge = (tag?: string): string => (tag ? Buffer.from(tag, "base64url").toString() : "");
  return Buffer.from(edge(pre) + message + edge(post));
}

/** Reads a stream to its end, or gives nothing as soon as it passes the size limit. */
export async function readBody(stream: AsyncIterable<Uint8Array>): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function cutText(body: Uint8Array, packetBytes: number): string[] {
  const bytes = Buffer.from(body);
  const texts: string[] = [];
  for (let start = 0; start < bytes.length; ) {
    let end = Math.min(start + packetBytes, bytes.length);
    while (((bytes[end] ?? 0) & 0xc0) === 0x80) end--;
    texts.push(bytes.toString("utf8", start, end));
    start = end;
  }
  return texts;
}

function encodeText(text: string): EncodedText {
  let start = 0;
  let end = text.length;
  while (start < end && SPACE.test(text.charAt(start))) start++;
  while (end > start && SPACE.test(text.charAt(end - 1))) end--;
  const pre = Buffer.from(text.slice(0, start));
  const post = Buffer.from(text.slice(end));
  if (start === end || Math.max(pre.length, post.length) > MAX_EDGE_BYTES) {
    return { message: `|${text}|`, encoding: "bar" };
  }
  return { message: text.slice(start, end), pre: pre.toString("base64url"), post: post.toString("base64url") };
}

function encodeBinary(data: Uint8Array, packetBytes: number): EncodedText[] {
  const size = (packetBytes / 4) * 3;
  return Array.from({ length: Math.ceil(data.length / size) }, (_, index) => ({
    message: data.subarray(index * size, (index + 1) * size).toBase64(),
    encoding: "b64",
  }));
}
