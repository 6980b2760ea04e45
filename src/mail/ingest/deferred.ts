import { BusError, toBusError } from "../../base/error.ts";
import { backoff, SECOND } from "../../base/time.ts";
import { unpackBulk } from "../../protocol/body.ts";
import { openPacket } from "../../protocol/envelope.ts";
import { bulkTopic, digest } from "../../protocol/packet.ts";
import { formatTag } from "../../protocol/tags.ts";
import { type Deferred, defer, dueWork, finishWork } from "../../store/deferred.ts";
import { membersOn } from "../../store/members.ts";
import { headingById, messageByNumber } from "../../store/messages.ts";
import { REQUEST_PATIENCE } from "../../transport/ntfy.ts";
import type { Transport } from "../../transport/transport.ts";
import type { Bus } from "../mailbox.ts";
import { THROTTLE_WAIT, yieldToReaders } from "../pacer.ts";
import { ingest } from "./ingest.ts";
import { completeMessage, type Remote } from "./keep.ts";

/** A server that batches its writes may not have the last parts yet. */
const TRIES_FOR_MISSING_PARTS = 4;
/** After this many failures the recipient is shown what there is, and the fetching goes on. */
const TRIES_BEFORE_TELLING = 15;

/** Releases scheduled packets and fetches bodies, as far as they are due. Gives whether anything was. */
export async function doDeferredWork(bus: Bus, transport: Transport): Promise<boolean> {
  const due = dueWork(bus.store, bus.id);
  for (const work of due) {
    if (work.packet) await ingest(bus, [JSON.parse(work.packet)], { alongside: () => finishWork(bus.store, work) });
    else await fetchBody(bus, transport, work);
  }
  return due.length > 0;
}

async function fetchBody(bus: Bus, transport: Transport, work: Deferred): Promise<void> {
  const { store } = bus;
  const finish = (body: Uint8Array | undefined, incomplete: string | null, retryIn?: number): void =>
    store.write(() => {
      if (retryIn === undefined) finishWork(store, work);
      else defer(store, { ...work, attempts: work.attempts + 1 }, Date.now() + retryIn);
      // Read again, as another process may have fetched it meanwhile.
      const message = headingById(store, work.id);
      if (!message?.remote || (!body && !incomplete)) return;
      const members = membersOn(store, bus.id);
      completeMessage({ bus, members }, message, body ?? messageByNumber(store, message.n).body, incomplete);
    });

  const remote: Remote | null = JSON.parse(headingById(store, work.id)?.remote ?? "null");
  if (!remote) return finish(undefined, null);
  try {
    finish(await ("url" in remote ? transport.download(remote.url) : fetchBulk(bus, transport, remote, work)), null);
  } catch (caught) {
    const error = toBusError(caught);
    const reason = `Its ${"url" in remote ? "attachment" : "body"} was not fetched. ${error.message}`;
    if (error.code === "refused" || error.code === "denied") return finish(undefined, reason);
    if (error.code === "throttled") yieldToReaders(bus, error);
    const isSlow = error.code === "throttled" || work.attempts >= TRIES_BEFORE_TELLING;
    finish(
      undefined,
      work.attempts === TRIES_BEFORE_TELLING ? reason : null,
      isSlow ? THROTTLE_WAIT + SECOND : backoff(work.attempts),
    );
  }
}

async function fetchBulk(
  bus: Bus,
  transport: Transport,
  { id, parts, hash }: Exclude<Remote, { url: string }>,
  { attempts }: Deferred,
): Promise<Uint8Array> {
  const pieces = new Map<number, Uint8Array>();
  const filter = { tags: formatTag("id", id) };
  await transport.poll({ topic: bulkTopic(bus.topic), since: "all", filter, patience: REQUEST_PATIENCE }, (packets) => {
    for (const { tags, bytes, isDamaged } of packets.map(openPacket)) {
      const index = tags?.part ?? 0;
      if (!isDamaged && index >= 1 && index <= parts && bytes.length <= transport.packetBytes) pieces.set(index, bytes);
    }
  });
  const next = "Ask the sender to send it again.";
  if (pieces.size < parts) {
    const code = attempts < TRIES_FOR_MISSING_PARTS ? "unreachable" : "refused";
    throw new BusError(code, `The server has only ${pieces.size} of its ${parts} parts.`, next);
  }
  const body = await unpackBulk(Buffer.concat([...pieces].sort(([a], [b]) => a - b).map(([, bytes]) => bytes)));
  if (body && digest(body) === hash) return body;
  throw new BusError("refused", "It does not match its hash, or unpacks to more than 4 MiB.", next);
}
