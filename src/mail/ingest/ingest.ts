import { SECOND } from "../../base/time.ts";
import { shownName } from "../../output/quote.ts";
import { type Opened, openPacket } from "../../protocol/envelope.ts";
import { isName, nameKey } from "../../protocol/names.ts";
import type { Packet } from "../../protocol/packet.ts";
import { hasGoodSignature, type Trust } from "../../protocol/signature.ts";
import { isAddressed } from "../../protocol/title.ts";
import { defer } from "../../store/deferred.ts";
import { isKeyTrusted } from "../../store/keys.ts";
import { type Member, membersOn } from "../../store/members.ts";
import { headingById } from "../../store/messages.ts";
import { noteName } from "../../store/names.ts";
import { addPacket, unknownPackets } from "../../store/packets.ts";
import { noteServer } from "../../store/state.ts";
import { addWarning } from "../../store/warnings.ts";
import type { Bus } from "../mailbox.ts";
import { trustOf } from "../trust.ts";
import { type Arrival, damageKey, type Intake, keepMessage, startIntake } from "./keep.ts";
import { addPart } from "./parts.ts";

export interface Source {
  /** The server's clock, for a replay: it tells what is scheduled, and how long ago the rest was sent. */
  serverNow?: number;
  /** These are the echoes of packets that this process has just signed. */
  isOwn?: boolean;
  /** Runs in the same transaction. */
  alongside?: () => void;
}

/** The only door into the store. Packets may come in any order and any number of times. Gives how many were new. */
export async function ingest(bus: Bus, packets: Packet[], source: Source = {}): Promise<number> {
  const { store } = bus;
  const unknown = unknownPackets(
    store,
    bus.id,
    packets.map((packet) => packet.id),
  );
  const fresh = packets.filter((packet) => unknown.has(packet.id)).map(openPacket);
  if (fresh.length === 0 && !source.alongside) return 0;

  const members = membersOn(store, bus.id);
  const verdicts = source.isOwn ? fresh.map(() => true) : await checkSignatures(bus, members, fresh);
  const notes = fresh.some(({ tags }) => tags?.kind) ? await import("../control/take-notes.ts") : undefined;
  const isDone = store.write(() => {
    // An identity that enrolled meanwhile may need a signature that was left unchecked.
    if (!Bun.deepEquals(members, membersOn(store, bus.id))) return false;
    const intake = startIntake(bus, members);
    for (const [index, opened] of fresh.entries()) {
      const arrival = admit(intake, opened, verdicts[index], source.serverNow);
      if (arrival && !arrival.tags?.kind) (arrival.part ? addPart : keepMessage)(intake, arrival);
      else if (arrival && arrival.trust !== "forged") notes?.takeNote(bus, arrival);
    }
    intake.sequences.save();
    const { time = 0, expires } = fresh.at(-1)?.packet ?? {};
    if (source.serverNow && typeof expires === "number")
      noteServer(store, bus.id, { retention: (expires - time) * SECOND });
    source.alongside?.();
    return true;
  });
  return isDone ? fresh.length : ingest(bus, packets, source);
}

/** Leaves a verdict out where nobody here needs it yet: a known key, on whole mail for other hosts. */
function checkSignatures(bus: Bus, members: Member[], packets: Opened[]): Promise<(boolean | undefined)[]> {
  const filters = members.flatMap((member) => member.profile.filters);
  const knownKeys = new Map<string, boolean>();
  const isKnown = (sender: string, key: string): boolean =>
    knownKeys.getOrInsertComputed(sender + key, () => isKeyTrusted(bus.store, nameKey(sender), key) !== undefined);
  return Promise.all(
    packets.map(({ packet, tags, route, part, isDamaged }) => {
      if (!tags?.key || isDamaged) return undefined;
      const isPassing = packet.topic === bus.topic && !part && !tags.kind && !isAddressed(route.to, filters);
      return isPassing && isKnown(route.from, tags.key) ? undefined : hasGoodSignature(packet, tags, bus.topic);
    }),
  );
}

/** Gives nothing for a packet that is known, damaged or not due yet. */
function admit(intake: Intake, opened: Opened, verdict: boolean | undefined, serverNow?: number): Arrival | undefined {
  const { store, id: bus, topic } = intake.bus;
  const { packet, tags, route } = opened;
  // The server's clock is known to the second only.
  const age = serverNow === undefined ? 0 : serverNow - packet.time * SECOND;
  if (age < -2 * SECOND) {
    const work = { bus, kind: "scheduled", id: packet.id, attempts: 0, packet: JSON.stringify(packet) } as const;
    defer(store, work, Date.now() - age);
    return;
  }
  const isMain = packet.topic === topic;
  const packetNumber = addPacket(store, bus, packet.id, isMain ? JSON.stringify(packet) : null);
  if (packetNumber === undefined || (!isMain && !tags)) return;
  if (opened.isDamaged) return void noteDamage(intake, opened);

  const senderKey = nameKey(route.from);
  let trust: Trust | null = tags?.signature ? "forged" : "unsigned";
  if (tags?.key) trust = verdict === undefined ? null : trustOf(store, senderKey, tags.key, verdict);
  if (trust !== "forged" && intake.seen.get(senderKey) !== packet.time && isName(route.from)) {
    noteName(store, bus, senderKey, route.from, packet.time);
    intake.seen.set(senderKey, packet.time);
  }
  return { ...opened, packetNumber, senderKey, trust, age };
}

/** A damaged copy claims nothing, so its good retry is still taken. That also withdraws this warning. */
function noteDamage(intake: Intake, { tags, route }: Opened): void {
  const { bus, members } = intake;
  if (!tags || tags.kind || headingById(bus.store, tags.id)) return;
  for (const member of members.filter(({ profile }) => isAddressed(route.to, profile.filters))) {
    const text = `A message from ${shownName(route.from)} arrived cut short, altered or past a limit, and was dropped. No good copy has come yet.`;
    addWarning(bus.store, { text, member: member.id, key: damageKey(tags.id) + member.id });
    intake.hasDamage = true;
  }
}
