import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import { speaksFor } from "../identity/roster.ts";
import type { Bus } from "../identity/world.ts";
import type { ControlBody } from "../protocol/control.ts";
import { parseControl } from "../protocol/control.ts";
import { BROADCAST } from "../protocol/names.ts";
import { parseTitle } from "../protocol/title.ts";
import { memberById } from "../store/members.ts";
import type { Outgoing } from "../store/outbox.ts";
import { outgoingById, outgoingByReference, outgoingIn } from "../store/outbox.ts";
import type { InboundReceipt } from "../store/receipts.ts";
import {
  addConfirmation,
  confirmedByOthers,
  countRequest,
  inboundReceipts,
  removeInboundReceipt,
} from "../store/receipts.ts";
import { rosterRow } from "../store/roster.ts";
import { addWarning } from "../store/warnings.ts";
import { applyToOutgoing } from "./lifecycle.ts";
import { namedIn, unconfirmed } from "./progress.ts";

/** Each recipient has its own count, so that none can use up another's. Anyone can ask for a broadcast, so those share one. */
const MOST_REQUESTS = 8;
const RECEIPTS_PER_RUN = 500;

type Receipt = ControlBody<"receipt">;

/** Applies the receipts that have come to the outbox. */
export function takeReceiptsJob(bus: Bus): Job {
  const { store } = bus;
  return {
    name: "Taking receipts",
    dueIn: () => (inboundReceipts(store, bus.id, 1).length > 0 ? 0 : NEVER),
    run: async () =>
      store.write(() => {
        const parsed = inboundReceipts(store, bus.id, RECEIPTS_PER_RUN).flatMap((inbound) => {
          removeInboundReceipt(store, inbound.n);
          const receipt = parseControl("receipt", inbound.body);
          if (receipt && inbound.trust === "new-key") warnOfNewKey(bus, inbound.sender, receipt);
          return receipt && inbound.trust === "verified" ? [{ inbound, receipt }] : [];
        });
        // All confirmations come first, so that nothing is sent again which a later receipt confirms.
        for (const { inbound, receipt } of parsed) confirm(bus, inbound, receipt);
        for (const { inbound, receipt } of parsed) answerRequests(bus, inbound, receipt);
      }),
  };
}

function confirm(bus: Bus, { sender, is_first }: InboundReceipt, receipt: Receipt): void {
  const { store } = bus;
  const names = speaksFor(bus, sender, receipt.about.aliases ?? []);
  if (is_first || receipt.missed) {
    const dormant = outgoingIn(store, bus.id, "dormant").filter((message) =>
      namedIn(message).some((name) => names.includes(name)),
    );
    // What others confirmed while this name seemed to be a group is awaited again.
    for (const id of [...dormant.map(({ id }) => id), ...confirmedByOthers(store, sender)]) {
      const message = outgoingById(store, id);
      if (message && unconfirmed(bus, message).length > 0) applyToOutgoing(store, id, { type: "revived" });
    }
  }
  for (const state of ["delivered", "read"] as const) {
    for (const message of receipt[state].flatMap((reference) => outgoingByReference(store, reference) ?? [])) {
      const news = namedIn(message).filter(
        (name) => names.includes(name) && addConfirmation(store, message.id, { name, sender, state }),
      );
      if (news.length > 0 && unconfirmed(bus, message).length === 0)
        applyToOutgoing(store, message.id, { type: "confirmed" });
    }
  }
}

function answerRequests(bus: Bus, { sender, time }: InboundReceipt, { about, missed, lacks = [] }: Receipt): void {
  const { store } = bus;
  if (!missed && lacks.length === 0) return;
  const names = speaksFor(bus, sender, about.aliases ?? []);
  const isOwed = (message: Outgoing): boolean =>
    namedIn(message).some((name) => names.includes(name)) &&
    unconfirmed(bus, message).some((name) => names.includes(name));
  const isBroadcast = ({ title }: Outgoing): boolean => parseTitle(title).to.includes(BROADCAST);
  const unanswered = missed
    ? [...outgoingIn(store, bus.id, "awaiting"), ...outgoingIn(store, bus.id, "abandoned")]
    : [];
  const named = lacks
    .flatMap((reference) => outgoingByReference(store, reference) ?? [])
    .filter(({ member }) => memberById(store, member)?.bus === bus.id);
  // What was published after the request is on its way already.
  const wanted = [
    ...unanswered.filter((message) => (message.packet_time ?? 0) <= time && isOwed(message)),
    ...named.filter((message) => isOwed(message) || isBroadcast(message)),
  ];
  for (const message of new Map(wanted.map((one) => [one.id, one])).values()) {
    if (message.state === "resending" || message.state === "queued") continue;
    const { own, all } = countRequest(store, message.id, sender);
    if (!isOwed(message) && all > MOST_REQUESTS) continue;
    const error =
      own > MOST_REQUESTS ? `${sender} has asked for it ${MOST_REQUESTS} times, and still lacks it.` : undefined;
    applyToOutgoing(store, message.id, { type: "requested", error });
  }
}

/** Otherwise mail to a host that was reinstalled would stay unconfirmed, with no word of why. */
function warnOfNewKey({ store, id: bus }: Bus, sender: string, { delivered, read }: Receipt): void {
  const name = rosterRow(store, bus, sender)?.name;
  const ours = [...delivered, ...read].flatMap((reference) => outgoingByReference(store, reference) ?? []);
  for (const member of new Set(name ? ours.map((message) => message.member) : [])) {
    const text = `Receipts from ${name} are signed with a new key, so they do not count. If that is really ${name}, your user can run \`ntfy-bus trust ${name}\`.`;
    addWarning(store, { kind: "new-key", key: `${sender}:${member}`, member, text });
  }
}
