import { hasCode } from "../base/error.ts";
import { isoSeconds, MINUTE, SECOND } from "../base/time.ts";
import { mayUseControl } from "../identity/connection.ts";
import type { Bus } from "../identity/world.ts";
import { duration } from "../output/words.ts";
import { controlTopic } from "../protocol/packet.ts";
import { askForMissedMail, endBacklog } from "../store/members.ts";
import { addScheduled, earliestScheduled, removeScheduled, unknownPackets } from "../store/packets.ts";
import { getRecord, serverFacts, setRecord, updateServerFacts } from "../store/records.ts";
import { streamsWithNewHoles } from "../store/streams.ts";
import { addWarning } from "../store/warnings.ts";
import type { PollRequest, Transport } from "../transport/transport.ts";
import { cursorAfter, FIRST_CURSOR, isRipe } from "./cursor.ts";
import { ingest } from "./ingest.ts";
import { reportHoles } from "./numbering.ts";

export interface PollOptions {
  /** How long the server may stay silent. */
  timeout: number;
  signal?: AbortSignal;
  /** A stream is bringing packets meanwhile, some of them out of order. */
  isBesideStream?: boolean;
}

/** A server that has been publishing for this long past a scheduled message's time will not publish that one. */
const OVERDUE_AFTER = 10 * MINUTE;
/** The Date header is in whole seconds, and takes time to come. */
const CLOCK_TOLERANCE = 5 * SECOND;

/** Catches up with the main topic. Throws unless the replay was complete. */
export async function pollMail(bus: Bus, transport: Transport, options: PollOptions): Promise<void> {
  const { store } = bus;
  const holes = options.isBesideStream ? streamsWithNewHoles(store, bus.id) : undefined;
  await pollTopic(bus, transport, bus.topic, options);
  await pollScheduled(bus, transport, options);
  store.write(() => {
    endBacklog(store, bus.id);
    reportHoles(bus, holes);
  });
}

/** Catches up with the control topic. Gives false where the server has always denied it, as mail works without. */
export async function pollControl(bus: Bus, transport: Transport, options: PollOptions): Promise<boolean> {
  if (!mayUseControl(bus)) return false;
  const topic = controlTopic(bus.topic);
  const hasWorked = getRecord(bus.store, "topic", `${bus.id}:${topic}`) !== undefined;
  const isOpen = await pollTopic(bus, transport, topic, options).then(
    () => true,
    (error) => (hasCode(error, "denied") && !hasWorked ? false : Promise.reject(error)),
  );
  updateServerFacts(bus.store, bus.id, { controlDeniedAt: isOpen ? undefined : bus.store.clock.now() });
  return isOpen;
}

async function pollTopic(bus: Bus, transport: Transport, topic: string, options: PollOptions): Promise<void> {
  const { store } = bus;
  const key = `${bus.id}:${topic}`;
  const isMain = topic === bus.topic;
  const before = getRecord(store, "topic", key) ?? { cursor: FIRST_CURSOR };
  const request = { ...options, topic, since: before.cursor.id ?? "all" };
  const startedAt = store.clock.now();
  // A scheduled message keeps its early place, so a replay from a later cursor would never bring it.
  const listed = isMain && isRipe(before.cursor, startedAt) ? await listUnknown(bus, transport, request) : new Map();
  let lastId: string | undefined;
  const { isTruncated } = await transport.poll(request, (packets, serverNow) => {
    lastId = packets.at(-1)?.id ?? lastId;
    if (serverNow !== undefined) recordClockLead(bus, serverNow);
    return ingest(bus, packets, { origin: "replay", serverNow });
  });
  store.write(() => {
    for (const id of unknownPackets(store, bus.id, [...listed.keys()])) addScheduled(store, bus.id, id, listed.get(id));
    const cursor = cursorAfter(before.cursor, { startedAt, endedAt: store.clock.now(), lastId });
    setRecord(store, "topic", key, {
      cursor,
      polledAt: startedAt,
      truncatedSince: isTruncated ? request.since : undefined,
    });
    if (isTruncated && before.truncatedSince !== request.since) {
      askForMissedMail(store, bus.id);
      if (isMain) warnOfGap(bus, request.since, "The server cut its replay short and left out the oldest messages");
    }
    if (isMain) checkAbsence(bus, before.polledAt);
  });
}

/**
 * The times of the packets that the store lacks, scheduled ones included. None is taken from here: only the server
 * knows whether it will publish one, or has been told not to.
 */
async function listUnknown(bus: Bus, transport: Transport, request: PollRequest): Promise<Map<string, number>> {
  const times = new Map<string, number>();
  await transport.poll({ ...request, withScheduled: true }, (packets) => {
    const unknown = unknownPackets(
      bus.store,
      bus.id,
      packets.map(({ id }) => id),
    );
    for (const { id, time } of packets) if (unknown.has(id)) times.set(id, time);
  });
  return times;
}

/** Asks by time for the scheduled messages that the cursor has passed. The answer is empty until one is published. */
async function pollScheduled(bus: Bus, transport: Transport, options: PollOptions): Promise<void> {
  const earliest = earliestScheduled(bus.store, bus.id);
  if (earliest === undefined) return;
  let first: number | undefined;
  let last = 0;
  await transport.poll({ ...options, topic: bus.topic, since: String(earliest) }, (packets, serverNow) => {
    first ??= packets[0]?.time;
    last = packets.at(-1)?.time ?? last;
    return ingest(bus, packets, { origin: "replay", serverNow });
  });
  removeScheduled(bus.store, bus.id, first !== undefined && (last - first) * SECOND > OVERDUE_AFTER ? first : null);
}

function recordClockLead({ store, id }: Bus, serverNow: number): void {
  const lead = store.clock.now() - serverNow;
  const isNews = Math.abs(lead - (serverFacts(store, id).clockLead ?? 0)) > CLOCK_TOLERANCE;
  if (isNews) updateServerFacts(store, id, { clockLead: Math.abs(lead) > CLOCK_TOLERANCE ? lead : undefined });
}

function checkAbsence(bus: Bus, polledAt = 0): void {
  const { store } = bus;
  const { retention, heardAt = 0 } = serverFacts(store, bus.id);
  const lastContact = Math.max(polledAt, heardAt);
  const away = store.clock.now() - lastContact;
  // Expiry counts from a time that is rounded down to the second.
  if (retention === undefined || lastContact === 0 || away <= retention - SECOND) return;
  if (retention > 0) askForMissedMail(store, bus.id);
  const cause = `This host was off the bus from ${isoSeconds(lastContact)} for ${duration(away)}, and the server keeps messages for only ${duration(retention)}`;
  warnOfGap(bus, retention > 0 ? String(lastContact) : "always", cause);
}

function warnOfGap({ store, id: bus }: Bus, key: string, cause: string): void {
  addWarning(store, { kind: "gap", key: `${bus}:${key}`, bus, text: `${cause}, so mail may be missing.` });
}
