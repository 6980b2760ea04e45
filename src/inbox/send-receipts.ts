import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import { SECOND } from "../base/time.ts";
import { connect, mayUseControl } from "../identity/connection.ts";
import { nextTurn } from "../identity/pacer.ts";
import { aboutMember, listeningMembers } from "../identity/roster.ts";
import { publishControl } from "../identity/signing.ts";
import type { Bus } from "../identity/world.ts";
import { MAX_PARTS, PACKET_BYTES } from "../protocol/body.ts";
import type { ControlBody } from "../protocol/control.ts";
import { findDelivery, membersOwingReceipts, recentlyConfirmed, unconfirmedDeliveries } from "../store/deliveries.ts";
import type { Member } from "../store/members.ts";
import { activeMembers, memberState, updateMember } from "../store/members.ts";
import { messageByNumber } from "../store/messages.ts";
import type { MissingBody } from "../store/missing-bodies.ts";
import { hasLackingBodies, lackingBodies } from "../store/missing-bodies.ts";
import { nextToPublish } from "../store/outbox.ts";
import { serverFacts, takeTurn, timeUntilTurn, updateServerFacts } from "../store/records.ts";
import { referenceOf } from "./deliver.ts";
import { applyToDelivery } from "./lifecycle.ts";
import { applyToMissingBody } from "./missing-body.ts";

// What this host says on the control topic. None of it goes through the outbox: what is due follows from the store.

/** With the leader's two-second tick, a receipt is never more than 8 s late. */
export const RECEIPT_INTERVAL = 6 * SECOND;
/** Repeating this many makes up for a receipt that was lost. */
const REPEATED = 20;
/** What one reference takes in a list. */
const REFERENCE_BYTES = 17;
const MOST_LACKING = 20;
const PONG_DEADLINE = 5 * SECOND;

/** One job for each identity that has something to confirm, so that its bad credentials hold up no other. */
export function receiptJobs(bus: Bus, interval: number): Job[] {
  const { store } = bus;
  // Where the control topic is closed to us, mail works without it, and receipts stay due.
  if (bus.isLocal || !mayUseControl(bus)) return [];
  const owing = membersOwingReceipts(store, bus.id);
  const mayLack = hasLackingBodies(store, bus.id);
  if (owing.length === 0 && !mayLack) return [];
  return activeMembers(store, bus.id).map((member) => {
    const turn = `receipt:${member.id}`;
    const wait = (): number =>
      memberState(store, member.id).owes === "missed" ? Math.min(interval, SECOND) : interval;
    return {
      name: `Sending receipts for ${member.profile.name}`,
      dueIn() {
        const isDue =
          membersOwingReceipts(store, bus.id).includes(member.id) ||
          (mayLack && bodiesToAskFor(bus, member).length > 0);
        // Mail goes first, and so does the pacer.
        if (!isDue || nextToPublish(store, member.id)) return NEVER;
        return Math.max(nextTurn(bus).wait, timeUntilTurn(store, turn, wait()));
      },
      async run(signal) {
        if (takeTurn(store, turn, wait())) await sendReceipts(bus, member, signal);
      },
    };
  });
}

/** One answer for the whole host, so that a ping costs it one request however many agents it runs. */
export function pongJob(bus: Bus): Job {
  const { store } = bus;
  return {
    name: "Answering a ping",
    dueIn: () => (serverFacts(store, bus.id).pingedAt === undefined ? NEVER : 0),
    async run(signal) {
      const { pingedAt = 0 } = serverFacts(store, bus.id);
      updateServerFacts(store, bus.id, { pingedAt: undefined });
      const members = store.clock.distanceFrom(pingedAt) < PONG_DEADLINE ? listeningMembers(bus) : [];
      while (members.length > 0) {
        let room = PACKET_BYTES - 20;
        const fitting = members.filter(({ profile }) => {
          room -= Buffer.byteLength(profile.name) + 3;
          return room > 0;
        });
        const batch = members.splice(0, fitting.length);
        await publishAs(
          bus,
          batch[0] as Member,
          "pong",
          { listening: batch.map(({ profile }) => profile.name) },
          signal,
        );
      }
    },
  };
}

async function sendReceipts(bus: Bus, member: Member, signal: AbortSignal): Promise<void> {
  const { store } = bus;
  const { owes } = memberState(store, member.id);
  const about = aboutMember(bus, member);
  const room =
    Math.floor((PACKET_BYTES - 100 - Buffer.byteLength(JSON.stringify(about))) / REFERENCE_BYTES) - MOST_LACKING;
  for (let isLast = false; !isLast && !signal.aborted && nextTurn(bus).wait === 0; ) {
    const found = unconfirmedDeliveries(store, member.id, room + 1);
    const due = found.slice(0, room);
    isLast = found.length <= room;
    const listed = [...due, ...recentlyConfirmed(store, member.id, REPEATED)].slice(0, room);
    const references = (deliveries: { message: number }[]): string[] =>
      deliveries.map(({ message }) => referenceOf(messageByNumber(store, message)));
    // Asking for mail before all is confirmed would bring back what is here.
    const lacking = isLast ? bodiesToAskFor(bus, member) : [];
    await publishAs(
      bus,
      member,
      "receipt",
      {
        about,
        delivered: references(listed.filter(({ state }) => state !== "read")),
        read: references(listed.filter(({ state }) => state === "read")),
        lacks: lacking.length > 0 ? references(lacking) : undefined,
        missed: (isLast && owes === "missed") || undefined,
      },
      signal,
    );
    store.write(() => {
      for (const { message, state } of due)
        applyToDelivery(store, findDelivery(store, message, member.id), { type: "confirmed", state });
      for (const { message } of lacking) applyToMissingBody(bus, messageByNumber(store, message), { type: "asked" });
      if (isLast && memberState(store, member.id).owes === owes) updateMember(store, member.id, { owes: "nothing" });
    });
  }
}

/**
 * A server replays only the newest 10 MiB of a topic, so large bodies that are all sent again at once would push each
 * other out again. Each sender is asked for one largest body's worth at a time.
 */
function bodiesToAskFor({ store }: Bus, member: Member): MissingBody[] {
  return [...Map.groupBy(lackingBodies(store, member), ({ public_key }) => public_key).values()]
    .filter((bodies) => !bodies.some(({ state }) => state === "asked"))
    .flatMap((bodies) => {
      let room = MAX_PARTS;
      return bodies.filter(({ parts }) => {
        room -= parts;
        return room >= 0;
      });
    })
    .slice(0, MOST_LACKING);
}

async function publishAs<Kind extends "receipt" | "pong">(
  bus: Bus,
  member: Member,
  kind: Kind,
  body: ControlBody<Kind>,
  signal: AbortSignal,
): Promise<void> {
  const control = { name: member.profile.name, kind, text: JSON.stringify(body) };
  await publishControl(bus, connect(bus, "automatic", member), control, signal);
}
