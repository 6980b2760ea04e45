// A process of its own, because the product finds its identity and store through the environment.

import { draftOf, encodeMessage } from "../../src/protocol/encode.ts";
import { DEFAULT_PRIORITY, newId, type Packet } from "../../src/protocol/packet.ts";
import { generateKeyPair, sign } from "../../src/protocol/signature.ts";
import { openMailbox } from "../../src/runtime/mailbox.ts";
import { ingest } from "../../src/sync/ingest.ts";
import { systemWorld } from "../../src/world/world.ts";
import { SEED_SUBJECT } from "./seed.ts";

const BATCH = 2000;
const PACKET_BYTES = 4000;
const WORDS = "the build test failed passed on branch review deploy schema please check done cache naïve".split(" ");

const { count, unread = 0, senders = 200, thread = 0, maxWords = 120 } = JSON.parse(process.argv[2]);
const { bus, identity } = await openMailbox(systemWorld());
const keys = await Promise.all(Array.from({ length: senders }, generateKeyPair));
const ids = Array.from({ length: count }, () => newId());
const isOurs = (n: number) => Math.floor(((n + 1) * unread) / count) > Math.floor((n * unread) / count);

function bodyOf(n: number): Buffer {
  const length = 3 + Math.floor((((n * 37) % 100) / 100) ** 4 * maxWords);
  const words = Array.from({ length }, (_, at) => WORDS[(n + at * at) % WORDS.length]);
  return Buffer.from(`${words.join(" ")} item${n}`);
}

function packetsOf(n: number): Promise<Packet>[] {
  const sender = (n + Math.floor(n / 7)) % senders;
  const to = isOurs(n) ? identity.name : `Peer${(sender + 1) % senders}`;
  const title = `Peer${sender}→${to}: ${SEED_SUBJECT} ${n}`;
  const stamp = { replyTo: n > count - thread ? ids[n - 1] : n % 5 === 4 ? ids[n - 3] : undefined };
  const parts = encodeMessage({ id: ids[n], title, body: bodyOf(n), priority: DEFAULT_PRIORITY }, PACKET_BYTES);
  return parts.map(async (part) => {
    const draft = draftOf(part, bus.topic, stamp);
    // Signing mail that is never shown would only slow the seeding.
    const sent = isOurs(n) ? await sign(draft, bus.topic, keys[sender]) : draft;
    return { id: newId(), time: Math.floor(Date.now() / 1000), event: "message", ...sent };
  });
}

for (let first = 0; first < count; first += BATCH) {
  const batch = Array.from({ length: Math.min(BATCH, count - first) }, (_, at) => packetsOf(first + at));
  const packets = await Promise.all(batch.flat());
  await ingest(bus, packets, { origin: "live" });
  if (!bus.store.has("SELECT 1 FROM messages WHERE id = ?", ids[first]))
    throw new Error("Some packets were not stored");
}
await Bun.write(Bun.stdout, ids.flatMap((id, n) => (isOurs(n) ? `${id}\n` : [])).join(""));
