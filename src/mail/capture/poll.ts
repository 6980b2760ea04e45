import { hasCode, toBusError } from "../../base/error.ts";
import { HOUR, isoSeconds, SECOND } from "../../base/time.ts";
import { duration } from "../../output/words.ts";
import { controlTopic } from "../../protocol/packet.ts";
import { settleMembers } from "../../store/members.ts";
import { noteMissedMail } from "../../store/receipts.ts";
import { getRecord, noteServer, type Records, setRecord, takeTurn } from "../../store/state.ts";
import { addWarning } from "../../store/warnings.ts";
import type { Transport } from "../../transport/transport.ts";
import { ingest } from "../ingest/ingest.ts";
import { reportHoles } from "../ingest/sequence.ts";
import type { Bus } from "../mailbox.ts";
import { yieldToReaders } from "../pacer.ts";

/** A row that was given its place before a poll can be read by any poll that starts this much later. */
export const CONFIRM_AFTER = 30 * SECOND;

export interface PollOptions {
  patience: number;
  withControl: boolean;
  signal?: AbortSignal;
  /** A stream is bringing packets meanwhile, some of them out of order. */
  isBesideStream?: boolean;
}

/** Catches up with the server. Throws unless the main topic's replay was complete. */
export async function pollBus(bus: Bus, transport: Transport, options: PollOptions): Promise<void> {
  const { store } = bus;
  const startedAt = Date.now();
  const [main] = await Promise.allSettled([
    pollTopic(bus, transport, bus.topic, options),
    options.withControl && mayUseControl(bus) && pollControl(bus, transport, options),
  ]);
  if (main.status === "rejected") {
    if (hasCode(main.reason, "throttled")) yieldToReaders(bus, toBusError(main.reason));
    throw main.reason;
  }
  store.write(() => {
    settleMembers(store, bus.id);
    reportHoles(bus, options.isBesideStream ? startedAt : Date.now());
  });
}

/** A denied control topic is asked for again once an hour. */
export function mayUseControl({ store, id }: Bus): boolean {
  return !getRecord(store, "server", id)?.controlDenied || takeTurn(store, `control-retry:${id}`, HOUR);
}

function noteControlDenied({ store, id }: Bus, controlDenied: boolean): void {
  if (controlDenied) setRecord(store, "mark", `control-retry:${id}`, Date.now());
  noteServer(store, id, { controlDenied });
}

async function pollControl(bus: Bus, transport: Transport, options: PollOptions): Promise<void> {
  try {
    await pollTopic(bus, transport, controlTopic(bus.topic), options);
    noteControlDenied(bus, false);
  } catch (error) {
    if (!hasCode(error, "denied")) throw error;
    noteControlDenied(bus, true);
  }
}

/**
 * Live order is not cache order, so the last id seen is no place to resume from. Only a complete poll proposes a
 * cursor, and only a second one, started `CONFIRM_AFTER` later from the old cursor, adopts it.
 */
async function pollTopic(bus: Bus, transport: Transport, topic: string, options: PollOptions): Promise<void> {
  const { store } = bus;
  const key = `${bus.id}:${topic}`;
  const startedAt = Date.now();
  const before = getRecord(store, "cursor", key) ?? { id: "all" };
  let lastDue: string | undefined;
  let news = 0;
  const { patience, signal } = options;
  const { isTruncated } = await transport
    .poll({ topic, since: before.id, patience, signal }, async (packets, serverNow) => {
      lastDue = packets.findLast((packet) => packet.time * SECOND <= serverNow + SECOND)?.id ?? lastDue;
      news += await ingest(bus, packets, { serverNow });
    })
    .finally(async () => {
      // Only at the end, so that a backlog is one wake.
      if (news > 0) await store.ringBell();
    });

  const isConfirmed = before.candidate && Math.abs(startedAt - before.candidate.at) >= CONFIRM_AFTER;
  const id = isConfirmed && before.candidate ? before.candidate.id : before.id;
  const proposed = lastDue && lastDue !== id ? { id: lastDue, at: Date.now() } : undefined;
  const candidate = isConfirmed || !before.candidate ? proposed : before.candidate;
  store.write(() => {
    setRecord(store, "cursor", key, { id, candidate, polledAt: startedAt });
    if (topic === bus.topic) warnOfGaps(bus, before, isTruncated);
  });
}

function warnOfGaps({ store, id: bus }: Bus, before: Records["cursor"], isTruncated: boolean): void {
  const warnOfLoss = (key: string, cause: string): void => {
    const text = `${cause}, so mail may be missing.`;
    if (addWarning(store, { bus, key: `gap:${bus}:${key}`, text })) noteMissedMail(store, bus);
  };
  if (isTruncated) warnOfLoss(before.id, "The server cut its replay short and left out the oldest messages");

  const { retention, heardAt = 0 } = getRecord(store, "server", bus) ?? {};
  const lastContact = Math.max(before.polledAt ?? 0, heardAt);
  // Expiry counts from a time that is rounded down to the second.
  if (retention === undefined || lastContact === 0 || Date.now() - lastContact <= retention - SECOND) return;
  const away = `This host was off the bus from ${isoSeconds(lastContact)} for ${duration(Date.now() - lastContact)}`;
  warnOfLoss(
    String(retention === 0 ? 0 : lastContact),
    `${away}, and the server keeps messages for only ${duration(retention)}`,
  );
}
