import { HOUR, toSeconds } from "../base/time.ts";
import type { Bus } from "../identity/world.ts";
import { shownName } from "../output/quote.ts";
import { referenceTo } from "../protocol/control.ts";
import { hasWordOf } from "../protocol/names.ts";
import { DEFAULT_PRIORITY } from "../protocol/packet.ts";
import { isWellSigned } from "../protocol/signature.ts";
import { isAddressed, isNamed } from "../protocol/title.ts";
import type { DeliveryState } from "../store/deliveries.ts";
import { addDelivery } from "../store/deliveries.ts";
import type { Member } from "../store/members.ts";
import type { MessageRow } from "../store/messages.ts";
import type { Outgoing } from "../store/outbox.ts";
import { isAskWaiting, outgoingById } from "../store/outbox.ts";
import { storedPacket } from "../store/packets.ts";
import { getRecord, serverFacts } from "../store/records.ts";
import type { Store } from "../store/store.ts";
import { addWake } from "../store/wakes.ts";
import { addWarning } from "../store/warnings.ts";
import { firstWake } from "../wake/lifecycle.ts";
import { applyToMissingBody } from "./missing-body.ts";

/** How a message came to be delivered. Only old mail can be history, and `live` mail is never old. */
export type Origin = "live" | "replay" | "import" | "store";

const HISTORY_AGE = 12 * HOUR;

const wokenIds = new WeakMap<Member, Set<string>>();

/** Puts a message in the inbox of each member that it is addressed to, and decides whether it may wake. */
export function deliver(bus: Bus, members: Member[], message: MessageRow, origin: Origin): void {
  const { store } = bus;
  const to = message.recipients.split(",");
  const recipients = members.filter((member) => isAddressed(to, member.profile.filters));
  if (recipients.length === 0) return;
  if (message.body_state === "remote") {
    applyToMissingBody(bus, message, { type: "wanted" });
    return;
  }

  const sent = ownMessage(store, message);
  const question = message.reply_to && message.trust !== "forged" ? outgoingById(store, message.reply_to) : undefined;
  const isSigned = isWellSigned(message.trust);
  for (const member of recipients) {
    const { profile } = member;
    const named = isNamed(to, profile.filters);
    const isPast = message.is_withdrawn || isHistory(bus, member, message, named, origin);
    const state = isPast ? "history" : firstState(member, message, named);
    const asked = question?.member === member.id ? question : undefined;
    const owner = (state === "unread" && asked?.session) || null;
    const isLoud =
      message.trust !== "forged" &&
      message.priority >= DEFAULT_PRIORITY &&
      !hasWordOf(message.sender, profile.noiseSenders);
    const isPastHopLimit = message.hops > profile.maxHops;
    const needsReceipt = named && isSigned && !sent && message.body_state === "whole" && state !== "withheld";
    const mayWake = state === "unread" && isLoud;
    const delivery = addDelivery(store, message, {
      member: member.id,
      state,
      may_wake: Number(mayWake && !isPastHopLimit),
      reserved_for: owner,
      receipt: needsReceipt ? "due" : "none",
    });
    if (delivery === undefined) continue;
    if (mayWake) {
      const isAwaited = asked !== undefined && isAskWaiting(store, asked.id);
      const status = firstWake({ owner, isPastHopLimit, isAwaited, now: store.clock.now() });
      addWake(store, {
        ...status,
        delivery,
        message: message.n,
        member: member.id,
        sent_by: sent?.session ?? null,
        is_signed: Number(isSigned),
        hops: message.hops,
      });
    }
    if (state === "withheld") {
      const text = `Mail from ${shownName(message.sender)} is not verified, so require_verified withholds it. See it with \`ntfy-bus inbox --all\`.`;
      addWarning(store, { kind: "withheld", key: `${member.id}:${message.sender_key}:`, member: member.id, text });
    }
  }
}

/** The outgoing message that this is the echo of. Anyone can use an id, so it must have our reference too. */
export function ownMessage(
  store: Store,
  message: Pick<MessageRow, "trust" | "public_key" | "wire_id" | "digest">,
): Outgoing | undefined {
  const sent = message.trust === "verified" ? outgoingById(store, message.wire_id) : undefined;
  return sent && sent.reference === referenceOf(message) ? sent : undefined;
}

export function referenceOf({
  public_key,
  wire_id,
  digest,
}: Pick<MessageRow, "public_key" | "wire_id" | "digest">): string {
  return referenceTo(public_key, wire_id, digest);
}

function firstState({ key, profile }: Member, message: MessageRow, named: boolean): DeliveryState {
  if (profile.requireVerified && message.trust !== "verified") return "withheld";
  const isOwnBroadcast = !named && message.sender_key === key;
  return isOwnBroadcast ? "read" : "unread";
}

/** A time counts only for what was there before the member. No clock can make history of mail that comes later. */
function isHistory(bus: Bus, member: Member, message: MessageRow, named: boolean, origin: Origin): boolean {
  // A resend is not history, however old: its sender is still waiting for it to arrive.
  if (origin === "live" || message.is_resend) return false;
  const isBacklog = member.backlog_end === null || message.n <= member.backlog_end;
  if (!isBacklog && origin !== "import") return false;
  const { clock, setupTime, joinedTime } = member.joining;
  // A time by our own clock is worth nothing once that has been set back past it.
  if (clock === "host" && joinedTime > toSeconds(bus.store.clock.now())) return false;
  const lead = clock === "host" ? Math.max(serverFacts(bus.store, bus.id).clockLead ?? 0, 0) : 0;
  const time = message.time + toSeconds(lead);
  if (time < joinedTime - toSeconds(HISTORY_AGE) || (isBacklog && !named && time <= setupTime)) return true;
  return time <= joinedTime && wasWokenFor(bus, member, message);
}

function wasWokenFor({ store }: Bus, member: Member, message: MessageRow): boolean {
  const ids = wokenIds.getOrInsertComputed(member, () => new Set(getRecord(store, "alreadyWoken", member.id)));
  return ids.size > 0 && ids.has(storedPacket(store, message.packet)?.id ?? "");
}
