import { toSeconds } from "../base/time.ts";
import type { Bus } from "../identity/world.ts";
import type { Origin } from "../inbox/deliver.ts";
import { deliver, ownMessage, referenceOf } from "../inbox/deliver.ts";
import { applyToDelivery } from "../inbox/lifecycle.ts";
import { applyToMissingBody } from "../inbox/missing-body.ts";
import type { Extras } from "../output/message.ts";
import { MAX_BODY_BYTES } from "../protocol/body.ts";
import { contentDigest } from "../protocol/control.ts";
import type { Decoded } from "../protocol/decode.ts";
import type { Packet } from "../protocol/packet.ts";
import { hexDigest } from "../protocol/packet.ts";
import type { Trust } from "../protocol/signature.ts";
import { isWellSigned } from "../protocol/signature.ts";
import { prefixOf } from "../protocol/title.ts";
import { deliveriesOf, removeDelivery } from "../store/deliveries.ts";
import type { Member } from "../store/members.ts";
import { activeMembers } from "../store/members.ts";
import type { BodySource, MessageRow, NewMessage } from "../store/messages.ts";
import {
  addAlsoOn,
  addMessage,
  markWithdrawn,
  messageById,
  messageByNumber,
  placeOfNext,
  plainSeries,
  setBody,
} from "../store/messages.ts";
import { outgoingBody } from "../store/outbox.ts";
import type { Store } from "../store/store.ts";
import { withdrawWarnings } from "../store/warnings.ts";
import { Numbering } from "./numbering.ts";
import { questionAnsweredBy } from "./plain-answer.ts";

/** One transaction of ingest. */
export interface Batch {
  bus: Bus;
  members: Member[];
  origin: Origin;
  numbering: Numbering;
}

/** A packet that has passed its checks, or a message joined from such packets. */
export interface Incoming extends Decoded {
  packetNumber: number | null;
  senderKey: string;
  trust: Trust;
  /** Roughly how long ago the server took it. */
  age: number;
  /** For joined parts: the id of their set, and what is still missing. */
  id?: string;
  problem?: string;
}

const UNSUPPORTED = "It is in a format of a later ntfy-bus. Upgrade this one, or ask the sender for plain text.";

export function startBatch(bus: Bus, origin: Origin): Batch {
  return { bus, members: activeMembers(bus.store, bus.id), origin, numbering: new Numbering(bus) };
}

/** Stores a message once, and delivers it. Gives its row, unless it was pruned or is another's copy. */
export function storeMessage(batch: Batch, incoming: Incoming): MessageRow | undefined {
  const { bus, members, origin } = batch;
  const { store } = bus;
  const message = describe(bus, incoming);
  const { tags } = incoming;
  const existing = claimId(store, message);
  if (existing === "borrowed") return undefined;
  const next = tags && message.trust === "verified" ? batch.numbering.record(message.sender, tags) : undefined;
  if (tags) withdrawWarnings(store, "damaged", `${tags.id}:`);
  if (existing) return takeCopy(batch, existing, message);

  if (message.trust !== "forged") message.reply_to ??= questionAnsweredBy(bus, members, incoming) ?? null;
  const place = next === undefined ? undefined : placeOfNext(store, message, next);
  if (place) Object.assign(message, { time: Math.min(place.time, message.time), rank: place.rank });
  if (message.sequence_id) withdrawSeries(bus, message.sequence_id, message.time);
  // A sender whose clock is far behind signs again, and the copy that looked like a replay then has no more use.
  if (isWellSigned(message.trust)) withdraw(store, messageById(store, forgedId(message)));
  const n = addMessage(store, message);
  if (n === undefined) return undefined;
  deliver(bus, members, { ...message, n }, origin);
  return { ...message, n };
}

/** Gives a message its whole body, or says why it has none. Whoever saw it incomplete gets it again. */
export function completeMessage(
  { bus, members }: Pick<Batch, "bus" | "members">,
  message: MessageRow,
  changes: Parameters<typeof setBody>[2],
): void {
  setBody(bus.store, message.n, changes);
  if (changes.body_state === "whole") {
    for (const delivery of deliveriesOf(bus.store, message.n)) removeDelivery(bus.store, delivery);
    applyToMissingBody(bus, message, { type: "ended" });
  }
  deliver(bus, members, messageByNumber(bus.store, message.n), "store");
}

/** ntfy's apps take back a message that is deleted or replaced. Anyone can do that, so it holds for plain mail only. */
export function withdrawSeries({ store, id }: Bus, sequenceId: string, time: number): void {
  for (const message of plainSeries(store, id, sequenceId)) if (message.time <= time) withdraw(store, message);
}

/** The id that is tried next, where another message has this one. */
export function nextId(id: string, reference: string): string {
  return hexDigest(`${id} ${reference}`, 12);
}

function withdraw(store: Store, message: MessageRow | undefined): void {
  if (!message) return;
  markWithdrawn(store, message.n);
  for (const delivery of deliveriesOf(store, message.n)) applyToDelivery(store, delivery, { type: "withdrawn" });
}

/**
 * Anyone can use any id, and no message may hide or change another. So this gives the message an id that is free, or
 * finds the stored message that it is a copy of. A `borrowed` one repeats signed mail without that signature.
 */
function claimId(store: Store, message: NewMessage): MessageRow | "borrowed" | undefined {
  // The id of plain mail is the server's choice, and claims nothing.
  const holder = message.digest === null ? undefined : messageById(store, message.wire_id);
  if (holder && isWellSigned(holder.trust) && message.trust !== "verified" && !isCopyOf(holder, message)) {
    if (holder.digest === message.digest) return "borrowed";
    if (holder.sender_key === message.sender_key) message.trust = "forged";
  }
  if (message.trust === "forged") Object.assign(message, { id: forgedId(message), stream: null, seq: null });
  for (; ; message.id = nextId(message.id, referenceOf(message))) {
    const existing = messageById(store, message.id);
    if (!existing || isCopyOf(existing, message)) return existing;
  }
}

/** A forgery never gets the id that it claims, since the real message may yet come. */
function forgedId(message: NewMessage): string {
  return nextId("forged", referenceOf(message));
}

function isCopyOf(existing: MessageRow, message: NewMessage): boolean {
  const isForged = ({ trust }: Pick<MessageRow, "trust">): boolean => trust === "forged";
  return referenceOf(existing) === referenceOf(message) && isForged(existing) === isForged(message);
}

function takeCopy(batch: Batch, existing: MessageRow, copy: NewMessage): MessageRow {
  const { bus, members } = batch;
  const { store } = bus;
  for (const delivery of deliveriesOf(store, existing.n)) applyToDelivery(store, delivery, { type: "repeated" });
  if (existing.bus !== bus.id) addAlsoOn(store, existing.n, bus.id);
  const lacksBody = existing.body_state !== "whole";
  // A header that comes again means that its parts are on the server again.
  if (lacksBody && copy.body_state === "remote")
    deliver(bus, members, { ...existing, body_state: "remote" }, batch.origin);
  else if (lacksBody)
    completeMessage(batch, existing, { body: copy.body, body_state: copy.body_state, problem: copy.problem });
  else deliver(bus, members, existing, batch.origin);
  return messageByNumber(store, existing.n);
}

function describe(bus: Bus, incoming: Incoming): NewMessage {
  const { packet, route, tags, trust } = incoming;
  const id = incoming.id ?? tags?.id ?? packet.id;
  const isResend = packet.topic !== bus.topic;
  const signed = isWellSigned(trust) ? tags : undefined;
  const identity = {
    wire_id: id,
    trust,
    public_key: tags?.key ?? null,
    digest: tags ? contentDigest(route, tags) : null,
  };
  const extras = tags ? "{}" : JSON.stringify(extrasOf(packet));
  return {
    id,
    ...identity,
    bus: bus.id,
    packet: incoming.packetNumber,
    is_resend: Number(isResend),
    // A resend keeps the time of the original, so that old mail does not look new.
    time: isResend && tags?.sentAt ? Math.min(packet.time, toSeconds(tags.sentAt)) : packet.time,
    rank: null,
    sender: route.from,
    sender_key: incoming.senderKey,
    recipients: route.to.join(","),
    subject: route.subject,
    priority: incoming.priority,
    reply_to: tags?.replyTo ?? null,
    hops: tags?.hops ?? 0,
    is_question: Number(!!tags?.asks),
    stream: signed?.stream ?? null,
    seq: signed?.seq ?? null,
    sequence_id: (!tags && packet.sequence_id) || null,
    is_withdrawn: 0,
    extras: extras === "{}" ? null : extras,
    packed: null,
    ...bodyFields(incoming, tags?.bulk && ownMessage(bus.store, identity) ? outgoingBody(bus.store, id) : undefined),
  };
}

/** `ownBody` spares the sender of a bulk body fetching it again. */
function bodyFields(
  { kind, packet, tags, bytes, problem }: Incoming,
  ownBody: Uint8Array | undefined,
): Pick<NewMessage, "body" | "body_state" | "problem" | "source"> {
  if (kind === "unsupported")
    return { body: Buffer.from(packet.message ?? ""), body_state: "unsupported", problem: UNSUPPORTED, source: null };
  if (ownBody) return { body: ownBody, body_state: "whole", problem: null, source: null };
  const attachment = !tags && packet.attachment ? { url: packet.attachment.url } : undefined;
  const source: BodySource | undefined = tags?.bulk
    ? { id: tags.id, parts: tags.bulk, hash: tags.wholeHash ?? "" }
    : attachment;
  if (source) return { body: bytes, body_state: "remote", problem: null, source: JSON.stringify(source) };
  const missing = bytes.length > MAX_BODY_BYTES ? "It is cut off at 4 MiB." : (problem ?? null);
  return {
    body: bytes.subarray(0, MAX_BODY_BYTES),
    body_state: missing ? "partial" : "whole",
    problem: missing,
    source: null,
  };
}

function extrasOf({ title, message, click, attachment }: Packet): Extras {
  // ntfy puts these words in where the client sent none.
  const hasCaption = attachment && message && message !== `You received a file: ${attachment.name}`;
  return {
    prefix: prefixOf(title),
    click: click || undefined,
    caption: hasCaption ? message : undefined,
    file: attachment ? { name: attachment.name ?? "", type: attachment.type ?? "" } : undefined,
  };
}
