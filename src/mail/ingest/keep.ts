import { MAX_BODY_BYTES } from "../../protocol/body.ts";
import type { Opened } from "../../protocol/envelope.ts";
import { digest, hexDigest } from "../../protocol/packet.ts";
import type { Trust } from "../../protocol/signature.ts";
import { formatTitle } from "../../protocol/title.ts";
import { removeDeliveries } from "../../store/deliveries.ts";
import type { Member } from "../../store/members.ts";
import {
  addAlsoOn,
  addMessage,
  type Heading,
  headingById,
  type NewMessage,
  placeOfNext,
  setBody,
} from "../../store/messages.ts";
import { outgoingBody } from "../../store/outbox.ts";
import { KEEP_FOR } from "../../store/prune.ts";
import { confirmAgain } from "../../store/receipts.ts";
import { reindexed } from "../../store/search.ts";
import { hasWarnings, withdrawWarnings } from "../../store/warnings.ts";
import type { Bus } from "../mailbox.ts";
import { deliver } from "./deliver.ts";
import { questionAnsweredBy } from "./plain-answer.ts";
import { Sequences } from "./sequence.ts";

/** One transaction of ingest. */
export interface Intake {
  bus: Bus;
  members: Member[];
  sequences: Sequences;
  /** By name key: the second in which it was last put on the roster. */
  seen: Map<string, number>;
  /** Some message is known only from a damaged copy. */
  hasDamage: boolean;
}

/** A packet that has passed its checks, or a whole message joined from such packets. */
export interface Arrival extends Opened {
  packetNumber: number;
  senderKey: string;
  trust: Trust | null;
  /** How long ago the server took it. */
  age: number;
  /** For joined parts: the id to keep it under, and what is still missing. */
  id?: string;
  incomplete?: string;
}

/** Where a body waits that did not come with its message. */
export type Remote = { url: string } | { id: string; parts: number; hash: string };

export const damageKey = (id: string): string => `damaged:${id}:`;

export function startIntake(bus: Bus, members: Member[]): Intake {
  return {
    bus,
    members,
    sequences: new Sequences(bus),
    seen: new Map(),
    hasDamage: hasWarnings(bus.store, "damaged:"),
  };
}

/** Stores a message once, and delivers it. */
export function keepMessage(intake: Intake, arrival: Arrival): void {
  const { bus, members } = intake;
  const { store } = bus;
  const message = describe(bus, arrival);
  const { tags } = arrival;
  let existing = headingById(store, message.id);
  if (tags && (existing ? !isCopyOf(existing, message) : message.trust === "forged")) {
    // Another message has this id, or may yet come with it. Neither may hide the other.
    if (existing?.public_key && existing.sender_key === message.sender_key && message.trust !== "verified") {
      message.trust = "forged";
    }
    message.id = hexDigest(`${message.id} ${message.digest} ${message.public_key}`, 12);
    existing = headingById(store, message.id);
  }
  if (message.trust === "forged") Object.assign(message, { stream: null, seq: null });
  const next = tags && message.stream ? intake.sequences.note(message.sender, tags) : undefined;
  if (tags && intake.hasDamage) withdrawWarnings(store, damageKey(tags.id));
  if (existing) return void keepCopy(intake, existing, message);

  if (message.trust !== "forged") message.reply_to ??= questionAnsweredBy(intake, arrival) ?? null;
  const place = next && message.stream ? placeOfNext(store, message.stream, next) : undefined;
  if (place) Object.assign(message, { time: Math.min(place.time, message.time), rank: place.rank });
  const n = addMessage(store, message);
  if (n !== undefined) deliver(bus, members, { ...message, n });
}

/** Gives a message its whole body, or says why it has none. Whoever saw it incomplete gets it again. */
export function completeMessage(
  { bus, members }: Pick<Intake, "bus" | "members">,
  message: Heading,
  body: Uint8Array,
  incomplete: string | null,
): void {
  reindexed(bus.store, message.n, () => setBody(bus.store, message.n, body, incomplete));
  if (!incomplete) removeDeliveries(bus.store, message.n);
  deliver(bus, members, { ...message, incomplete, remote: incomplete && message.remote });
}

function keepCopy(intake: Intake, existing: Heading, copy: NewMessage): void {
  const { bus, members } = intake;
  // A copy may be a resend, from a sender that did not get the receipt.
  confirmAgain(bus.store, existing.n);
  if (existing.bus !== bus.id) addAlsoOn(bus.store, existing.n, bus.id);
  if (existing.incomplete && !copy.remote) completeMessage(intake, existing, copy.body, copy.incomplete);
  // A resent header means that the parts are on the server again.
  else if (existing.remote) deliver(bus, members, { ...existing, incomplete: null });
  else deliver(bus, members, existing);
}

/** A verified message is never taken for a copy of one that someone else signed, or nobody. */
function isCopyOf(existing: Heading, message: NewMessage): boolean {
  const isBetter = message.trust === "verified" && existing.public_key !== message.public_key;
  return existing.digest === message.digest && !isBetter;
}

function describe({ store, id: bus, topic }: Bus, arrival: Arrival): NewMessage {
  const { packet, route, tags } = arrival;
  const own = tags?.bulk ? outgoingBody(store, tags.id) : undefined;
  const ownBody = own && digest(own) === tags?.wholeHash ? own : undefined;
  const remote = ownBody ? undefined : remoteOf(arrival);
  const body = ownBody ?? arrival.bytes;
  // Once its id may have been forgotten, a signed message cannot be told from a replay of it.
  const isStale = tags?.key && tags.sentAt && packet.time * 1000 - tags.sentAt > KEEP_FOR;
  return {
    id: arrival.id ?? tags?.id ?? packet.id,
    bus,
    packet: arrival.packetNumber,
    // A resend keeps the time of the original, so that old mail does not look new.
    time: packet.topic === topic ? packet.time : Math.min(packet.time, Math.floor((tags?.sentAt ?? Infinity) / 1000)),
    rank: null,
    sender: route.from,
    sender_key: arrival.senderKey,
    recipients: route.to.join(","),
    subject: route.subject,
    priority: arrival.priority,
    reply_to: tags?.replyTo ?? null,
    hops: tags?.hops ?? 0,
    asks: tags?.asks ?? 0,
    stream: tags?.stream ?? null,
    seq: tags?.seq ?? null,
    trust: isStale ? "forged" : arrival.trust,
    public_key: tags?.key ?? null,
    digest: tags ? digest(`${formatTitle(route)} ${tags.wholeHash ?? tags.hash}`) : null,
    incomplete: body.length > MAX_BODY_BYTES ? "It is cut off at 4 MiB." : (arrival.incomplete ?? null),
    remote: remote ? JSON.stringify(remote) : null,
    body: body.subarray(0, MAX_BODY_BYTES),
  };
}

function remoteOf({ packet, tags }: Arrival): Remote | undefined {
  if (tags?.bulk) return { id: tags.id, parts: tags.bulk, hash: tags.wholeHash ?? "" };
  return !tags && packet.attachment ? { url: packet.attachment.url } : undefined;
}
