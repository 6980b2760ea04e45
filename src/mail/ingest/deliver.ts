import { HOUR, SECOND } from "../../base/time.ts";
import { shownName } from "../../output/quote.ts";
import { hasWordOf } from "../../protocol/names.ts";
import { DEFAULT_PRIORITY } from "../../protocol/packet.ts";
import { isAddressed, isNamed } from "../../protocol/title.ts";
import { defer } from "../../store/deferred.ts";
import { addDelivery, type DeliveryState, type NewDelivery } from "../../store/deliveries.ts";
import type { Member } from "../../store/members.ts";
import type { Heading } from "../../store/messages.ts";
import { outgoingById } from "../../store/outbox.ts";
import { isResend, rawPacket } from "../../store/packets.ts";
import { getRecord } from "../../store/state.ts";
import { addWarning } from "../../store/warnings.ts";
import type { Bus } from "../mailbox.ts";

const HISTORY_AGE = 12 * HOUR;
/** Time for a waiting `ask` to print its answer. If it has been killed, the answer rings after this. */
const ASK_GRACE = 5 * SECOND;

const wokenIds = new WeakMap<Member, Set<string>>();

/** Puts a message in the inbox of each member that it is addressed to, and decides whether it may wake. */
export function deliver(bus: Bus, members: Member[], message: Heading): void {
  const { store } = bus;
  const to = message.recipients.split(",");
  const recipients = members.filter((member) => isAddressed(to, member.profile.filters));
  if (recipients.length === 0) return;
  if (message.remote && !message.incomplete) {
    defer(store, { bus: bus.id, kind: "fetch", id: message.id, attempts: 0, packet: null }, 0);
    return;
  }

  const sent = message.digest ? outgoingById(store, message.id) : undefined;
  const question = message.reply_to ? outgoingById(store, message.reply_to) : undefined;
  for (const member of recipients) {
    const named = isNamed(to, member.profile.filters);
    const state = stateFor(bus, member, message, named);
    const wake = state === "unread" ? wakeFor(member, message) : "no";
    const asked = question?.member === member.id && message.trust !== "forged" ? question : undefined;
    const isAwaited = (asked?.ask_until ?? 0) > Date.now();
    const isNew = addDelivery(store, message, {
      member: member.id,
      state,
      wake,
      ringAt: wake !== "yes" ? null : isAwaited ? Date.now() + ASK_GRACE : 0,
      sentBy: sent?.session ?? null,
      owner: asked?.session ?? null,
      needsReceipt:
        named &&
        !sent &&
        message.stream !== null &&
        message.seq !== null &&
        !message.incomplete &&
        state !== "withheld",
    });
    if (isNew && state === "withheld") {
      const text = `Mail from ${shownName(message.sender)} is not verified, so require_verified withholds it. See it with \`ntfy-bus inbox --all\`.`;
      addWarning(store, { text, member: member.id, key: `withheld:${member.id}:${message.sender_key}:` });
    }
  }
}

function stateFor(bus: Bus, member: Member, message: Heading, named: boolean): DeliveryState {
  const time = message.time * SECOND;
  // A resend is not history, however old: its sender is still waiting for it to arrive.
  const isOld = time < member.created_at - HISTORY_AGE && !isResend(bus.store, message.packet);
  if (isOld || (!named && time < (member.setup_at ?? 0))) return "history";
  if (time <= member.created_at && wasWokenFor(bus, member, message)) return "history";
  if (member.profile.requireVerified && message.trust !== "verified") return "withheld";
  const isOwnBroadcast = !named && message.sender_key === member.key;
  return isOwnBroadcast ? "read" : "unread";
}

function wakeFor({ profile }: Member, message: Heading): NewDelivery["wake"] {
  if (message.trust === "forged" || message.priority < DEFAULT_PRIORITY) return "no";
  if (hasWordOf(message.sender, profile.noiseSenders)) return "no";
  return message.hops > profile.maxHops ? "hops" : "yes";
}

/** The bash version knew a message by ntfy's id. */
function wasWokenFor({ store }: Bus, member: Member, message: Heading): boolean {
  const ids = wokenIds.get(member) ?? new Set(getRecord(store, "woken", member.id));
  wokenIds.set(member, ids);
  return ids.size > 0 && ids.has(JSON.parse(rawPacket(store, message.packet) ?? "{}").id);
}
