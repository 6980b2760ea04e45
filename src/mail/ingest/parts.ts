import { HOUR, MINUTE } from "../../base/time.ts";
import { type Opened, openPacket } from "../../protocol/envelope.ts";
import { nameKey } from "../../protocol/names.ts";
import { digest } from "../../protocol/packet.ts";
import { toRanges } from "../../protocol/ranges.ts";
import { formatTitle, parseTitle } from "../../protocol/title.ts";
import {
  addFragment,
  fragmentsOf,
  markShown,
  newestSet,
  type PartSet,
  removeSet,
  stalledSets,
} from "../../store/fragments.ts";
import { membersOn } from "../../store/members.ts";
import { headingById } from "../../store/messages.ts";
import { packetNumbers } from "../../store/packets.ts";
import type { Bus } from "../mailbox.ts";
import { type Arrival, type Intake, keepMessage, startIntake } from "./keep.ts";
import { questionAnsweredBy } from "./plain-answer.ts";

const STALL_AFTER = MINUTE;
/** A plain part that comes later than this starts a new set, even with the same title. */
const PLAIN_SET_LIFE = HOUR;

export function addPart(intake: Intake, arrival: Arrival): void {
  const part = arrival.part as NonNullable<Opened["part"]>;
  const { store } = intake.bus;
  // A person who repeats the subject "step (1/2)" is answering, not sending half a message.
  const whole = { ...arrival, part: undefined, route: parseTitle(arrival.packet.title) };
  if (!arrival.tags && questionAnsweredBy(intake, whole)) return void keepMessage(intake, whole);
  const set = setFor(intake.bus, arrival, part);
  if (!set) return;
  const fragment = { part: part.index, packet: JSON.stringify(arrival.packet), trust: arrival.trust ?? "unsigned" };
  if (addFragment(store, set, fragment, Date.now() - arrival.age) < part.count) return;
  keepMessage(intake, join(intake.bus, set));
  removeSet(store, set);
}

/** Shows each set that has had no new part for a minute, as far as it goes. Gives whether there was one. */
export function showStalledSets(bus: Bus): boolean {
  const { store } = bus;
  const stalled = (): PartSet[] => stalledSets(store, bus.id, Date.now() - STALL_AFTER);
  if (stalled().length === 0) return false;
  store.write(() => {
    const intake = startIntake(bus, membersOn(store, bus.id));
    for (const set of stalled()) {
      const message = join(bus, set);
      // Left-over parts of a retry belong to a message that is already whole.
      if (headingById(store, set.message_id)?.incomplete !== null) keepMessage(intake, message);
      markShown(store, set);
    }
    intake.sequences.save();
  });
  return true;
}

/** Gives nothing for a plain part that its set already has. */
function setFor(bus: Bus, arrival: Arrival, { index, count }: NonNullable<Opened["part"]>): PartSet | undefined {
  const { tags, route, packet, trust } = arrival;
  // Key and trust are part of the set's name, so that nobody can slip a part into another's message.
  const set = {
    bus: bus.id,
    set_key: digest(`${formatTitle(route)} ${count} ${tags?.wholeHash} ${tags?.key} ${trust === "forged"}`),
  };
  if (tags) return { ...set, message_id: tags.id };
  const open = newestSet(bus.store, set, index, Date.now() - arrival.age - PLAIN_SET_LIFE);
  if (!open?.packet) return { ...set, message_id: open?.message_id ?? packet.id };
  const isRepeat = JSON.parse(open.packet).message === packet.message;
  return isRepeat ? undefined : { ...set, message_id: packet.id };
}

function join({ store, id: bus }: Bus, set: PartSet): Arrival {
  const fragments = fragmentsOf(store, set);
  const parts = fragments.map((fragment) => openPacket(JSON.parse(fragment.packet)));
  const first = parts[0] as Opened;
  const bytes = Buffer.concat(parts.map((part) => part.bytes));
  const count = first.part?.count ?? 0;
  const have = toRanges(fragments.map(({ part }) => part)).map(([a, b]) => (a === b ? a : `${a}-${b}`));
  let incomplete = parts.length < count ? `Of ${count} parts, only these have arrived: ${have.join(", ")}.` : undefined;
  if (!incomplete && first.tags && first.tags.wholeHash !== digest(bytes))
    incomplete = "Its parts do not match its hash.";
  return {
    ...first,
    packet: { ...first.packet, time: Math.max(...parts.map((part) => part.packet.time)) },
    id: set.message_id,
    bytes,
    incomplete,
    priority: Math.max(...parts.map((part) => part.priority)),
    packetNumber: packetNumbers(store, bus, [first.packet.id])[0] ?? 0,
    senderKey: nameKey(first.route.from),
    trust: fragments[0]?.trust ?? "unsigned",
    age: 0,
  };
}
