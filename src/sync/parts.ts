import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import { HOUR, MINUTE } from "../base/time.ts";
import type { Bus } from "../identity/world.ts";
import { applyToMissingBody } from "../inbox/missing-body.ts";
import type { Decoded } from "../protocol/decode.ts";
import { decodePacket } from "../protocol/decode.ts";
import { nameKey } from "../protocol/names.ts";
import { digest } from "../protocol/packet.ts";
import { toRanges } from "../protocol/ranges.ts";
import { isWellSigned } from "../protocol/signature.ts";
import { formatTitle, parseTitle } from "../protocol/title.ts";
import { deliveriesOf } from "../store/deliveries.ts";
import { packetNumbers } from "../store/packets.ts";
import type { PartSet } from "../store/parts.ts";
import {
  addToSet,
  findOrAddSet,
  markSetShown,
  newestSet,
  oldestUnshownSet,
  partOf,
  partsOf,
  removeSet,
} from "../store/parts.ts";
import type { Batch, Incoming } from "./messages.ts";
import { startBatch, storeMessage } from "./messages.ts";
import { questionAnsweredBy } from "./plain-answer.ts";

const STALL_AFTER = MINUTE;
/** A plain part that comes later than this starts a new set, even with the same title. */
const PLAIN_SET_LIFE = HOUR;
const SETS_PER_RUN = 200;

type Place = NonNullable<Decoded["part"]>;

export function addPart(batch: Batch, incoming: Incoming): void {
  const { bus, members } = batch;
  const { store } = bus;
  const place = incoming.part as Place;
  // A person who repeats the subject "step (1/2)" is answering, not sending half a message.
  const whole = { ...incoming, part: undefined, route: parseTitle(incoming.packet.title) };
  if (!incoming.tags && questionAnsweredBy(bus, members, whole)) return void storeMessage(batch, whole);
  const set = setFor(bus, incoming, place);
  if (!set) return;
  const { packet, tags, trust } = incoming;
  const sequence_id = tags ? null : packet.sequence_id || packet.id;
  const part = { part: place.index, packet: JSON.stringify(packet), trust, sequence_id };
  if (addToSet(store, set, part, store.clock.now() - incoming.age) < place.count) return;
  storeMessage(batch, join(bus, set));
  removeSet(store, set);
}

/** Shows each set that has had no new part for a minute, as far as it goes. A signer is asked for the rest. */
export function stalledPartsJob(bus: Bus): Job {
  const { store } = bus;
  const dueIn = (set = oldestUnshownSet(store, bus.id)): number =>
    set ? store.clock.timeLeft(set.touched_at + STALL_AFTER, STALL_AFTER) : NEVER;
  return {
    name: "Showing incomplete mail",
    dueIn,
    run: async () =>
      store.write(() => {
        const batch = startBatch(bus, "store");
        for (let shown = 0; shown < SETS_PER_RUN; shown++) {
          const set = oldestUnshownSet(store, bus.id);
          if (!set || dueIn(set) > 0) break;
          const message = storeMessage(batch, join(bus, set));
          const isWanted = message?.body_state === "partial" && deliveriesOf(store, message.n).length > 0;
          if (isWanted && isWellSigned(message.trust)) applyToMissingBody(bus, message, { type: "lacking" });
          markSetShown(store, set);
        }
        batch.numbering.save();
      }),
  };
}

/** Gives nothing for a plain part that its set already has. */
function setFor(
  { store, id: bus }: Bus,
  { tags, route, packet, trust, age }: Incoming,
  { index, count }: Place,
): PartSet | undefined {
  // Key and trust are part of the set's name, so that nobody can slip a part into another's message.
  const key = digest(`${formatTitle(route)} ${count} ${tags?.wholeHash} ${tags?.key} ${trust === "forged"}`);
  if (tags) return findOrAddSet(store, bus, key, tags.id);
  const open = newestSet(store, bus, key, store.clock.now() - age - PLAIN_SET_LIFE);
  const taken = open && partOf(store, open, index);
  if (open && !taken) return open;
  return taken && JSON.parse(taken.packet).message === packet.message
    ? undefined
    : findOrAddSet(store, bus, key, packet.id);
}

function join({ store, id: bus }: Bus, set: PartSet): Incoming {
  const stored = partsOf(store, set);
  const parts = stored.map(({ packet }) => decodePacket(JSON.parse(packet)));
  const first = parts[0] as Decoded;
  const bytes = Buffer.concat(parts.map((part) => part.bytes));
  const count = first.part?.count ?? 0;
  const have = toRanges(stored.map(({ part }) => part)).map(([a, b]) => (a === b ? a : `${a}-${b}`));
  let problem = parts.length < count ? `Of ${count} parts, only these have arrived: ${have.join(", ")}.` : undefined;
  if (!problem && first.tags && first.tags.wholeHash !== digest(bytes)) problem = "Its parts do not match its hash.";
  return {
    ...first,
    packet: { ...first.packet, time: Math.max(...parts.map((part) => part.packet.time)) },
    id: set.message_id,
    bytes,
    problem,
    priority: Math.max(...parts.map((part) => part.priority)),
    packetNumber: packetNumbers(store, bus, [first.packet.id])[0] ?? null,
    senderKey: nameKey(first.route.from),
    trust: stored[0]?.trust ?? "unsigned",
    age: 0,
  };
}
