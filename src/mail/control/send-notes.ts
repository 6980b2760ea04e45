import { hasCode, toBusError } from "../../base/error.ts";
import { SECOND } from "../../base/time.ts";
import { PACKET_BYTES } from "../../protocol/body.ts";
import { noteDraft } from "../../protocol/envelope.ts";
import type { Note } from "../../protocol/note.ts";
import { controlTopic, type Draft, type Packet } from "../../protocol/packet.ts";
import { addRange } from "../../protocol/ranges.ts";
import { sign } from "../../protocol/signature.ts";
import { type Member, membersOn } from "../../store/members.ts";
import { membersWithMail } from "../../store/outbox.ts";
import {
  type Confirmation,
  clearOwed,
  dueConfirmations,
  markConfirmed,
  membersOwingReceipts,
  recentConfirmations,
} from "../../store/receipts.ts";
import { getRecord, noteServer, takeTurn } from "../../store/state.ts";
import { connect, credentialsFor } from "../connection.ts";
import type { Bus } from "../mailbox.ts";
import { nextTurn, notePublished, notePublishRefused } from "../pacer.ts";
import { isRetired } from "../retire.ts";
import { signingKey } from "../trust.ts";
import { aboutMember, listeningMembers } from "./roster.ts";

// What this host says on the control topic. None of it goes through the outbox: what is due follows from the store.

/** With a capture's two-second tick, a receipt is never more than 8 s late. */
export const RECEIPT_INTERVAL = 6 * SECOND;
const PONG_DEADLINE = 5 * SECOND;
const MOST_CONFIRMED = 1000;
const REPEATED = 20;

export async function signedNote(bus: Bus, member: Member, topic: string, kind: string, text: string): Promise<Draft> {
  return sign(noteDraft(member.profile.name, topic, kind, text), bus.topic, await signingKey(bus.store, member));
}

export async function publishNote(
  bus: Bus,
  member: Member,
  kind: string,
  body: object,
  signal?: AbortSignal,
): Promise<Packet> {
  const draft = await signedNote(bus, member, controlTopic(bus.topic), kind, JSON.stringify(body));
  try {
    const echo = await connect(bus, credentialsFor(bus, member), "automatic").publish(draft, signal);
    notePublished(bus);
    return echo;
  } catch (error) {
    if (hasCode(error, "throttled", "parked")) notePublishRefused(bus, toBusError(error));
    throw error;
  }
}

/** One receipt covers all that an identity has to confirm. Mail goes first, and so does the pacer. */
export async function sendReceipts(bus: Bus, interval: number, signal: AbortSignal): Promise<void> {
  const { store } = bus;
  for (const { id, owes } of membersOwingReceipts(store, bus.id)) {
    const isBusy = nextTurn(bus).at > Date.now() || membersWithMail(store).includes(id);
    if (isBusy || !takeTurn(store, `receipt:${id}`, owes === "missed" ? Math.min(interval, SECOND) : interval))
      continue;
    const member = membersOn(store, bus.id).find((candidate) => candidate.id === id) as Member;
    await confirmAll(bus, member, owes, signal).catch((error) => {
      // One identity's bad credentials must not hold up the others' receipts.
      if (!hasCode(error, "config", "unauthorized")) throw error;
    });
  }
}

async function confirmAll(bus: Bus, member: Member, owes: string | null, signal: AbortSignal): Promise<void> {
  const { store } = bus;
  const isHeard = !bus.isLocal && !isRetired(member) && !getRecord(store, "server", bus.id)?.controlDenied;
  for (let isLast = false; !isLast && !signal.aborted; ) {
    const due = dueConfirmations(store, member.id, MOST_CONFIRMED + 1);
    const { receipt, covered } = fitReceipt(bus, member, due.slice(0, MOST_CONFIRMED));
    isLast = covered.length === due.length;
    // Asking for missed mail before all is confirmed would bring back what is here.
    const body = { ...receipt, missed: (isLast && owes === "missed") || undefined };
    if (isHeard) await publishNote(bus, member, "receipt", body, signal).catch(ignoreDenial);
    store.write(() => {
      markConfirmed(store, covered);
      if (isLast) clearOwed(store, member.id, owes);
    });
  }
}

/** One answer for the whole host, so that a ping costs it one request however many agents it runs. */
export async function answerPing(bus: Bus, signal: AbortSignal): Promise<void> {
  const pingedAt = getRecord(bus.store, "server", bus.id)?.pingedAt;
  if (!pingedAt) return;
  noteServer(bus.store, bus.id, { pingedAt: undefined });
  const members = Date.now() - pingedAt < PONG_DEADLINE ? listeningMembers(bus) : [];
  while (members.length > 0) {
    let room = PACKET_BYTES - 20;
    const fitting = members.filter(({ profile }) => {
      room -= Buffer.byteLength(profile.name) + 3;
      return room > 0;
    });
    const batch = members.splice(0, fitting.length);
    const pong: Note<"pong"> = { listening: batch.map(({ profile }) => profile.name) };
    await publishNote(bus, batch[0] as Member, "pong", pong, signal).catch(ignoreDenial);
  }
}

function fitReceipt(
  bus: Bus,
  member: Member,
  due: Confirmation[],
): { receipt: Note<"receipt">; covered: Confirmation[] } {
  const about = aboutMember(bus, member);
  const all = [...due, ...recentConfirmations(bus.store, member.id, REPEATED)];
  for (let size = all.length; ; size = Math.floor(size / 2)) {
    const streams: Note<"receipt">["streams"] = Object.create(null);
    for (const { stream, seq, state } of all.slice(0, size)) {
      streams[stream] ??= {};
      const progress = state === "read" ? "read" : "delivered";
      streams[stream][progress] ??= [];
      addRange(streams[stream][progress], seq, seq);
    }
    const receipt = { about, streams };
    if (size <= 1 || Buffer.byteLength(JSON.stringify(receipt)) < PACKET_BYTES - 20)
      return { receipt, covered: due.slice(0, size) };
  }
}

/** Where the control topic is closed to us, mail works without it. */
function ignoreDenial(error: unknown): void {
  if (!hasCode(error, "denied")) throw error;
}
