import { speaksFor } from "../identity/roster.ts";
import type { Bus } from "../identity/world.ts";
import { controlTopic } from "../protocol/packet.ts";
import { formatTag } from "../protocol/tags.ts";
import type { AwaitedOutgoing, Outgoing } from "../store/outbox.ts";
import { awaitedOutgoing, endOfQueue, outgoingById, unseenOutgoing } from "../store/outbox.ts";
import { hasKey } from "../store/pins.ts";
import { rosterRows } from "../store/roster.ts";
import type { PollRequest, Transport } from "../transport/transport.ts";
import { applyToOutgoing } from "./lifecycle.ts";
import { unconfirmed } from "./progress.ts";

/** If fewer messages than this were sent since the oldest that is awaited, listing them all is the cheapest look. */
const SHORT_SPAN = 50;

/** Finds mail that the server has lost before its receipt came. Call it once the control topic's receipts are taken. */
export async function findLostMail(
  bus: Bus,
  transport: Transport,
  options: Pick<PollRequest, "timeout" | "signal">,
): Promise<void> {
  const { store } = bus;
  sortOut(bus, unseenOutgoing(store, bus.id));
  const topicOf = ({ resends }: AwaitedOutgoing): string => (resends > 0 ? controlTopic(bus.topic) : bus.topic);
  for (const group of Map.groupBy(
    awaitedOutgoing(store, bus.id),
    (message) => `${topicOf(message)} ${message.stream}`,
  ).values()) {
    const oldest = group[0] as AwaitedOutgoing;
    const present = new Set<string>();
    const look = (since: number, filter: PollRequest["filter"]): Promise<unknown> =>
      transport.poll({ ...options, topic: topicOf(oldest), since: String(since), filter }, (packets) => {
        for (const { id } of packets) present.add(id);
      });
    const isStillThere = async (id: string, { packet_time }: AwaitedOutgoing): Promise<boolean> => {
      if (!present.has(id)) await look(packet_time, { id });
      return present.has(id);
    };
    // A server loses its oldest messages when they expire, and its newest when it is restored from a backup. So those
    // that were found before are all there while the first and the last of them are.
    const seen = group.filter(({ is_seen }) => is_seen);
    const [first, last] = [seen[0], seen.at(-1)];
    const isLong = endOfQueue(store) - oldest.n > SHORT_SPAN;
    const areSeenSafe =
      isLong &&
      first &&
      last &&
      (await isStillThere(first.first_packet, first)) &&
      (await isStillThere(last.last_packet, last));
    const doubtful = areSeenSafe ? group.filter(({ is_seen }) => !is_seen) : group;
    if (doubtful[0]) await look(doubtful[0].packet_time, { tags: formatTag("stream", oldest.stream) });
    store.write(() => {
      for (const { id, first_packet: packet, last_packet, is_seen } of doubtful) {
        if (!present.has(packet) || !present.has(last_packet)) recordLoss(bus, id, packet);
        else if (!is_seen) applyToOutgoing(store, id, { type: "found", packet });
      }
    });
  }
}

/** Leaves awaiting only what a recipient can be known to lack: an identity or its group, which has sent no receipt for it. */
function sortOut(bus: Bus, messages: Outgoing[]): void {
  const { store } = bus;
  if (messages.length === 0) return;
  const confirmers = rosterRows(store, bus.id).filter(({ confirms }) => confirms);
  const confirming = new Set(confirmers.flatMap(({ key, about }) => speaksFor(bus, key, about?.aliases ?? [])));
  store.write(() => {
    for (const message of messages) {
      const missing = unconfirmed(bus, message);
      if (!missing.some((name) => confirming.has(name) || hasKey(store, name)))
        applyToOutgoing(store, message.id, { type: missing.length > 0 ? "unconfirmable" : "confirmed" });
    }
  });
}

function recordLoss(bus: Bus, id: string, packet: string): void {
  const message = outgoingById(bus.store, id);
  if (message?.state !== "awaiting") return;
  const missing = unconfirmed(bus, message);
  const error = `Gave up after ${message.resends} resends: the server lost it each time before a receipt came from ${missing.join(", ")}. It goes out again if they come back and ask for missed mail.`;
  applyToOutgoing(bus.store, id, missing.length > 0 ? { type: "lost", packet, error } : { type: "confirmed" });
}
