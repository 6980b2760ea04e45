import { BusError } from "../../base/error.ts";
import { nameKey } from "../../protocol/names.ts";
import { controlTopic } from "../../protocol/packet.ts";
import { formatTag } from "../../protocol/tags.ts";
import { namesOn } from "../../store/names.ts";
import { type Outgoing, outgoingById, updateOutgoing } from "../../store/outbox.ts";
import { AWAITED, awaitedOutgoing } from "../../store/receipts.ts";
import { getRecord } from "../../store/state.ts";
import { failureKey, withdrawWarnings } from "../../store/warnings.ts";
import type { PollRequest, Transport } from "../../transport/transport.ts";
import type { Bus } from "../mailbox.ts";
import { failMessage } from "../sending/failure.ts";
import { unconfirmed } from "../sending/progress.ts";

/** After `unasked` resends the sender is told. The rest are kept for a recipient that comes back and asks. */
export const RESENDS = { unasked: 5, inAll: 8 };

/** The drain publishes it again, on the control topic and under its old id and number. */
export function resend({ store }: Bus, { id, resends }: Outgoing): void {
  updateOutgoing(store, id, {
    state: "resending",
    awaited: AWAITED.yes,
    pages_sent: 0,
    resends: resends + 1,
    error: null,
  });
  withdrawWarnings(store, failureKey(id));
}

/** Finds mail that the server has lost before its receipt came. Call it after a poll of the control topic. */
export async function resendLostMail(
  bus: Bus,
  transport: Transport,
  options: Pick<PollRequest, "patience" | "signal">,
): Promise<void> {
  const { store } = bus;
  const [oldest] = stillAwaited(bus, 20);
  if (!oldest) return;
  const topicOf = ({ resends }: Outgoing): string => (resends > 0 ? controlTopic(bus.topic) : bus.topic);
  const present = new Set<string | null>();
  const look = (topic: string, filter: PollRequest["filter"]): Promise<unknown> =>
    transport.poll({ ...options, topic, since: String(oldest.packet_time), filter }, (packets) => {
      for (const { id } of packets) present.add(id);
    });
  // A server loses its oldest messages first, so one small request nearly always settles it.
  await look(topicOf(oldest), { id: oldest.packet_id ?? "" });
  if (present.has(oldest.packet_id)) return;
  const awaited = stillAwaited(bus);
  for (const [message] of Map.groupBy(awaited, (one) => `${topicOf(one)} ${one.stream}`).values()) {
    if (message) await look(topicOf(message), { tags: formatTag("stream", message.stream ?? "") });
  }

  store.write(() => {
    for (const { id, packet_id } of awaited.filter(({ packet_id }) => !present.has(packet_id))) {
      const message = outgoingById(store, id);
      if (!message?.awaited || message.state !== "published" || message.packet_id !== packet_id) continue;
      if (message.resends < RESENDS.unasked) resend(bus, message);
      else giveUp(bus, message);
    }
  });
}

/** The oldest first. Only a recipient that is known to send receipts can be known to lack a message. */
function stillAwaited(bus: Bus, limit?: number): Outgoing[] {
  const { store, id } = bus;
  for (;;) {
    const published = getRecord(store, "server", id)?.controlDenied
      ? []
      : awaitedOutgoing(store, id, AWAITED.yes, limit);
    if (published.length === 0) return [];
    const confirming = new Set(
      namesOn(store, id).flatMap(({ key, about }) => (about ? [key, ...(about.aliases ?? []).map(nameKey)] : [])),
    );
    const byState = Map.groupBy(published, (message) => {
      const missing = unconfirmed(bus, message);
      return missing.some((key) => confirming.has(key))
        ? AWAITED.yes
        : missing.length > 0
          ? AWAITED.dormant
          : AWAITED.no;
    });
    const awaited = byState.get(AWAITED.yes) ?? [];
    if (awaited.length === published.length) return awaited;
    store.write(() => {
      for (const state of [AWAITED.dormant, AWAITED.no]) {
        for (const message of byState.get(state) ?? []) updateOutgoing(store, message.id, { awaited: state });
      }
    });
  }
}

function giveUp(bus: Bus, message: Outgoing): void {
  const problem = `Gave up after ${message.resends} resends: the server lost it each time before a receipt came from ${unconfirmed(bus, message).join(", ")}.`;
  failMessage(
    bus,
    message,
    new BusError("refused", problem, "It goes out again if they come back and ask for missed mail."),
  );
  updateOutgoing(bus.store, message.id, { awaited: AWAITED.givenUp });
}
