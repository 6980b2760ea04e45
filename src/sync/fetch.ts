import { BusError, hasCode, toBusError } from "../base/error.ts";
import type { Job } from "../base/job.ts";
import { LONGEST_RETRY_DELAY, retryDelay } from "../base/retry.ts";
import { SECOND } from "../base/time.ts";
import type { Bus } from "../identity/world.ts";
import type { MissingBodyEvent } from "../inbox/missing-body.ts";
import { ASK_AGAIN_AFTER, applyToMissingBody } from "../inbox/missing-body.ts";
import { digest } from "../protocol/packet.ts";
import { isWellSigned } from "../protocol/signature.ts";
import { activeMembers } from "../store/members.ts";
import type { BodySource, MessageRow } from "../store/messages.ts";
import { addPackedBody, bodyOf, messageByNumber, wholeMessageFrom } from "../store/messages.ts";
import type { MissingBody } from "../store/missing-bodies.ts";
import { missingBodiesIn } from "../store/missing-bodies.ts";
import type { Transport } from "../transport/transport.ts";
import { collectParts, joinBulk } from "./bulk.ts";
import { completeMessage } from "./messages.ts";

/** A server that batches its writes may not have the last parts yet. */
const TRIES_FOR_MISSING_PARTS = 3;
/** After this many failures the recipient is shown what there is, and the fetching goes on. */
const TRIES_BEFORE_TELLING = 15;
const BODIES_PER_RUN = 2000;
/** A body that is more than this many times what its sender had to publish is kept compressed. */
const LARGEST_GROWTH = 32;
const LEAST_SEARCHED_BYTES = 2000;

interface Wanted {
  row: MissingBody;
  message: MessageRow;
  source: BodySource;
}

/** Fetches the bodies that did not come with their messages: attachments, and parts on the bulk topic. */
export function fetchJob(bus: Bus, transport: Transport): Job {
  const { store } = bus;
  const timeLeft = ({ state, due_at }: MissingBody): number =>
    store.clock.timeLeft(due_at, state === "asked" ? ASK_AGAIN_AFTER : LONGEST_RETRY_DELAY);
  // Before a silent sender is asked again, the server is: its parts may only have been late.
  const fetching = (): MissingBody[] =>
    (["fetching", "asked"] as const).flatMap((state) => missingBodiesIn(store, bus.id, state, BODIES_PER_RUN));
  return {
    name: "Fetching bodies",
    dueIn: () => Math.min(...fetching().map(timeLeft)),
    async run(signal) {
      // One that is due a moment later comes along, since all are served by one request.
      const wanted = fetching()
        .filter((row) => timeLeft(row) < SECOND)
        .map((row): Wanted => {
          const message = messageByNumber(store, row.message);
          return { row, message, source: JSON.parse(message.source ?? "{}") };
        });
      // Parts on the main topic come by themselves, so there is nothing to fetch.
      for (const { message } of wanted) if (!message.source) applyToMissingBody(bus, message, { type: "lacking" });
      await Promise.all([fetchBulk(bus, transport, wanted, signal), fetchAttachments(bus, transport, wanted, signal)]);
    },
  };
}

async function fetchAttachments(bus: Bus, transport: Transport, all: Wanted[], signal: AbortSignal): Promise<void> {
  for await (const wanted of bus.store.clock.withPauses(all)) {
    const { source } = wanted;
    if (!("url" in source) || signal.aborted || takeStoredBody(bus, wanted)) continue;
    await transport.download(source.url, signal).then(
      // A file that another message brought has cost this one's sender nothing.
      (body) => finish(bus, wanted, body, source.url.includes(`/file/${wanted.message.wire_id}`) ? body.length : 0),
      (error) => signal.aborted || fail(bus, [wanted], toBusError(error)),
    );
  }
}

async function fetchBulk(bus: Bus, transport: Transport, all: Wanted[], signal: AbortSignal): Promise<void> {
  const headers = all.flatMap((wanted) => ("id" in wanted.source ? [{ ...wanted, source: wanted.source }] : []));
  if (headers.length === 0) return;
  const collected = await collectParts(
    bus,
    transport,
    headers.map(({ source }) => source.id),
    signal,
  ).catch(toBusError);
  if (collected instanceof BusError) return signal.aborted ? undefined : fail(bus, headers, collected);
  const paid = new Set<string>();
  const failures: [Wanted, BusError][] = [];
  const unpacked = new Map<string, string | undefined>();
  for await (const wanted of bus.store.clock.withPauses(headers)) {
    const { source, message } = wanted;
    const parts = collected.found.get(source.id);
    if (!parts || signal.aborted || takeStoredBody(bus, wanted)) continue;
    const joined = await joinBulk(bus, { ...source, publicKey: message.public_key }, parts, unpacked).catch(toBusError);
    if (joined instanceof BusError) failures.push([wanted, joined]);
    else {
      finish(bus, wanted, joined.body, paid.has(source.id) ? 0 : joined.packed.length);
      paid.add(source.id);
    }
  }
  bus.store.write(() => {
    for (const [wanted, error] of failures) {
      const mayYetCome = !error.isFinal && !collected.isTruncated && wanted.row.failures < TRIES_FOR_MISSING_PARTS - 1;
      if (mayYetCome) fail(bus, [wanted], error);
      else showIncomplete(bus, wanted, error, { type: isWellSigned(wanted.message.trust) ? "lacking" : "ended" });
    }
  });
}

/** Many messages can name one source. Gives whether an earlier one had the body. */
function takeStoredBody(bus: Bus, wanted: Wanted): boolean {
  const earlier = wholeMessageFrom(bus.store, wanted.message.source ?? "");
  if (earlier) finish(bus, wanted, bodyOf(bus.store, earlier), 0);
  return earlier !== undefined;
}

/** `cost` is how many bytes were published for this body. The store takes no more than a few times that. */
function finish(bus: Bus, { message }: Wanted, body: Uint8Array, cost: number): void {
  const { store } = bus;
  const room = Math.max(cost * LARGEST_GROWTH, LEAST_SEARCHED_BYTES);
  const packed = body.length > room ? digest(body) : null;
  store.write(() => {
    // Another process may have fetched it meanwhile.
    if (messageByNumber(store, message.n).body_state === "whole")
      return applyToMissingBody(bus, message, { type: "ended" });
    if (packed) addPackedBody(store, packed, () => Bun.zstdCompressSync(body));
    const changes = {
      body_state: "whole",
      problem: null,
      packed,
      body: packed ? searchedText(body, room) : body,
    } as const;
    completeMessage({ bus, members: activeMembers(store, bus.id) }, message, changes);
  });
}

/** Text that compresses so well repeats itself, so its distinct lines hold nearly all of its words. */
function searchedText(body: Uint8Array, room: number): Uint8Array {
  if (room <= LEAST_SEARCHED_BYTES) return body.slice(0, room);
  const lines = new Set(new TextDecoder().decode(body).split("\n"));
  return Buffer.from([...lines].join("\n")).subarray(0, room);
}

function fail(bus: Bus, all: Wanted[], error: BusError): void {
  const jitter = bus.world.random();
  bus.store.write(() => {
    for (const wanted of all) {
      const { failures } = wanted.row;
      const retry = { type: "fetch-failed", retryIn: retryDelay(error.code, failures, jitter) } as const;
      if (hasCode(error, "refused", "denied")) showIncomplete(bus, wanted, error, { type: "ended" });
      else if (failures === TRIES_BEFORE_TELLING) showIncomplete(bus, wanted, error, retry);
      else applyToMissingBody(bus, wanted.message, retry);
    }
  });
}

function showIncomplete(bus: Bus, { message, source }: Wanted, error: BusError, event: MissingBodyEvent): void {
  if (messageByNumber(bus.store, message.n).body_state === "whole") return;
  const asking = event.type === "lacking" ? " Its sender is being asked for it." : "";
  const problem = `Its ${"url" in source ? "attachment" : "body"} was not fetched. ${error.message}${asking}`;
  completeMessage({ bus, members: activeMembers(bus.store, bus.id) }, message, { body_state: "partial", problem });
  applyToMissingBody(bus, message, event);
}
