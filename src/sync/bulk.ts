import { BusError } from "../base/error.ts";
import { MiB } from "../base/files.ts";
import type { Bus } from "../identity/world.ts";
import { PACKET_BYTES, unpackBulk } from "../protocol/body.ts";
import type { Decoded } from "../protocol/decode.ts";
import { decodePacket } from "../protocol/decode.ts";
import { bulkTopic, digest } from "../protocol/packet.ts";
import { hasGoodSignature } from "../protocol/signature.ts";
import { formatTag, parseTags } from "../protocol/tags.ts";
import type { Transport } from "../transport/transport.ts";
import { REQUEST_TIMEOUT } from "../transport/transport.ts";

/** The copies of one part. Anyone can publish on the bulk topic, so there may be wrong ones among them. */
type Copies = Decoded[];

/** By a body's id, and then by part number. */
export type BulkParts = Map<string, Map<number, Copies>>;

/** What one poll may hold in memory. Bodies that do not fit are left for the next. */
const MOST_BYTES = 64 * MiB;
/** Where unsigned copies of a part differ, this many of their combinations are tried. */
const MOST_COMBINATIONS = 16;

/** One request serves all the bodies, so that many headers with no parts cost no more than one. */
export async function collectParts(
  bus: Bus,
  transport: Transport,
  ids: string[],
  signal: AbortSignal,
): Promise<{ found: BulkParts; isTruncated: boolean }> {
  const found: BulkParts = new Map(ids.map((id) => [id, new Map()]));
  const [only] = ids;
  const filter = only && found.size === 1 ? { tags: formatTag("id", only) } : undefined;
  let bytes = 0;
  const request = { topic: bulkTopic(bus.topic), since: "all", filter, timeout: REQUEST_TIMEOUT, signal };
  const { isTruncated } = await transport.poll(request, (packets) => {
    for (const packet of packets) {
      const id = parseTags(packet.tags)?.id ?? "";
      const parts = found.get(id);
      if (parts?.size === 0 && bytes > MOST_BYTES) found.delete(id);
      const decoded = found.has(id) && bytes <= 2 * MOST_BYTES ? decodePacket(packet) : undefined;
      if (decoded?.kind !== "mail" || decoded.bytes.length > PACKET_BYTES) continue;
      parts?.getOrInsertComputed(decoded.tags?.part ?? 0, () => []).push(decoded);
      bytes += decoded.bytes.length;
    }
  });
  return { found, isTruncated };
}

/**
 * The body that has the header's hash, and its compressed form. Otherwise it throws what is wrong. `unpacked` keeps the
 * hash that each compressed form gave, so that many headers cannot make us unpack the same parts over and over.
 */
export async function joinBulk(
  bus: Bus,
  header: { parts: number; hash: string; publicKey: string | null },
  found: Map<number, Copies>,
  unpacked: Map<string, string | undefined>,
): Promise<{ body: Uint8Array; packed: Uint8Array }> {
  const next = "Ask the sender to send it again.";
  const have = [...found.keys()].filter((index) => index >= 1 && index <= header.parts).length;
  if (have < header.parts)
    throw new BusError("unreachable", `The server has only ${have} of its ${header.parts} parts.`, next);
  const choices = await Promise.all(
    Array.from({ length: header.parts }, (_, index) => candidates(bus, found.get(index + 1) ?? [], header.publicKey)),
  );
  for (const parts of combinations(choices)) {
    const packed = Buffer.concat(parts);
    const key = digest(packed);
    if (unpacked.has(key) && unpacked.get(key) !== header.hash) continue;
    const body = unpackBulk(packed);
    unpacked.set(key, body && digest(body));
    if (body && unpacked.get(key) === header.hash) return { body, packed };
  }
  throw new BusError("refused", "It does not match its hash, or unpacks to more than 4 MiB.", next);
}

/** Where copies differ, the one that the header's sender has signed settles it. */
async function candidates(bus: Bus, copies: Copies, publicKey: string | null): Promise<Buffer[]> {
  const distinct = [...new Map(copies.map((copy) => [copy.tags?.hash, copy.bytes])).values()];
  for (const { packet, tags, bytes } of distinct.length > 1 ? copies.toReversed() : []) {
    if (tags?.key && tags.key === publicKey && (await hasGoodSignature(packet, tags, bus.topic, bus.world.signer)))
      return [bytes];
  }
  return distinct;
}

/** The last copy of each part, and then the first ones with more and more of them exchanged. */
function* combinations(choices: Buffer[][]): Generator<Buffer[]> {
  const total = choices.reduce((product, { length }) => Math.min(product * length, MOST_COMBINATIONS), 1);
  if (total > 1) yield choices.map((copies) => copies.at(-1) as Buffer);
  for (let combination = 0; combination < total; combination++) {
    let rest = combination;
    yield choices.map((copies) => {
      const chosen = copies[rest % copies.length] as Buffer;
      rest = Math.floor(rest / copies.length);
      return chosen;
    });
  }
}
