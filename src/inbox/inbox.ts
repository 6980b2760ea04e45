import { BusError, explain } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import { isSessionAlive } from "../identity/sessions.ts";
import type { Mailbox } from "../identity/world.ts";
import type { Message, Size } from "../output/message.ts";
import { roomAfter } from "../output/message.ts";
import { count } from "../output/words.ts";
import type { Delivery } from "../store/deliveries.ts";
import {
  countInState,
  lastDeliveryNumber,
  newestDeliveries,
  previewedDeliveries,
  reservedCounts,
  unreadUpTo,
} from "../store/deliveries.ts";
import { withLock } from "../store/lock.ts";
import { memberState, updateMember } from "../store/members.ts";
import { inSentOrder } from "../store/messages.ts";
import { DELIVERY_STATES } from "../store/schema.ts";
import { removeFailureWakes } from "../store/wakes.ts";
import { markWarned, warningsFor } from "../store/warnings.ts";
import { applyToDelivery } from "./lifecycle.ts";
import type { Format } from "./page.ts";
import { fitPage, markShown, summarise } from "./page.ts";

export interface InboxRequest {
  limit: number;
  /** `peek` and `all` mark nothing. `clear` marks even what is not shown. */
  mode: "read" | "peek" | "all" | "clear";
  format: Format;
}

export interface InboxPage {
  messages: Message[];
  /** The messages and the remarks, for a reader. It names the identity, so that an agent in the wrong folder can see that. */
  text: string;
  /** How many more there are, and whatever else the reader should know. */
  remarks: string[];
  warnings: string[];
}

export const DEFAULT_LIMIT = 20;
/** For the heading and the remarks. */
const FRAME_BYTES = 600;
const CLEAR_BATCH = 5000;

/** Hands a page of mail to `show`, and marks it read only once that has succeeded. */
export async function readInbox(
  mailbox: Mailbox,
  request: InboxRequest & { room: Size /** Why the store could not be brought up to date. */; problem?: BusError },
  show: (page: InboxPage) => Promise<void>,
): Promise<void> {
  const { store, member, bus, identity } = mailbox;
  const { mode, limit, format, problem } = request;
  const isMarking = mode === "read" || mode === "clear";
  const run = async (): Promise<true> => {
    const reserved = mode === "all" ? [] : reservedForOthers(mailbox);
    const others = reserved.map(({ session }) => session);
    const last = lastDeliveryNumber(store);
    const unwarned = warningsFor(store, member, "new");
    const warnings = [...summarise(unwarned), ...(problem ? [staleWarning(problem)] : [])];
    const listed = list(mailbox, request, others);
    const room = roomAfter(
      request.room,
      warnings.map((text) => `Warning: ${text}\n`).join("\n") + " ".repeat(FRAME_BYTES),
    );
    const shown = await fitPage(
      bus,
      listed.slice(0, limit).map(({ message }) => message),
      format,
      room,
    );
    // "No mail" would be a false answer from a server that turned us away.
    if (shown.length === 0 && (problem?.isFinal || problem?.code === "config")) {
      throw new BusError(problem.code, problem.message, [problem.next, ...summarise(unwarned)].join("\n"));
    }
    const byNumber = new Map(shown.map((entry) => [entry.n, entry]));
    const entries = inSentOrder(store, [...byNumber.keys()])
      .reverse()
      .flatMap((n) => byNumber.get(n) ?? []);
    const isFirst = !memberState(store, member.id).is_greeted;
    const remarks = remarksOn(mailbox, request, {
      listed,
      shown: shown.length,
      isFirst,
      kept: reserved.reduce((sum, { total }) => sum + total, 0),
    });
    const heading =
      shown.length > 0 ? `Mail for ${identity.name}, newest first:` : `No unread mail for ${identity.name}.`;
    const text = [heading, ...entries.map((entry) => entry.text), remarks.join("\n")].filter(Boolean).join("\n\n");
    await show({ messages: entries.map(({ message }) => message), text, remarks, warnings });

    if (!isMarking || (shown.length === 0 && unwarned.length === 0 && !isFirst && !mailbox.session)) return true;
    store.write(() => {
      markShown(mailbox, shown);
      if (isFirst) updateMember(store, member.id, { is_greeted: 1 });
      if (unwarned.length === 0) return;
      markWarned(store, member.id, unwarned.at(-1)?.n ?? 0);
      removeFailureWakes(store, member.id);
    });
    while (mode === "clear" && clearBatch(mailbox, others, last));
    return true;
  };
  if (await (isMarking ? withLock(store, `reader-${member.id}`, 15 * SECOND, run) : run())) return;
  const next = "Let it finish or end it. `ntfy-bus inbox --peek` works meanwhile.";
  throw new BusError("other", "Another `inbox` of this identity is still writing its output.", next);
}

export function staleWarning(problem: BusError): string {
  return `There may be newer mail. ${explain(problem)}`;
}

/** In text, mail that has not been shown at all comes first, or previews could fill every page. */
function list({ store, member }: Mailbox, { mode, limit, format }: InboxRequest, others: string[]): Delivery[] {
  if (mode === "all") return newestDeliveries(store, member.id, DELIVERY_STATES, [], limit + 1);
  if (format === "exact") return newestDeliveries(store, member.id, ["unread", "previewed"], others, limit);
  const unseen = newestDeliveries(store, member.id, ["unread"], others, limit);
  return [...unseen, ...previewedDeliveries(store, member.id, others, limit - unseen.length)];
}

function remarksOn(
  { store, member }: Mailbox,
  { mode, format }: InboxRequest,
  { listed, shown, kept, isFirst }: { listed: Delivery[]; shown: number; kept: number; isFirst: boolean },
): string[] {
  if (mode === "all")
    return listed.length > shown ? ["There is older mail. Raise --limit, or use `ntfy-bus search`."] : [];
  const more = memberState(store, member.id).unread - kept - shown;
  const previewedAgain = listed.slice(0, shown).filter(({ state }) => state === "previewed").length;
  // Running `inbox` again would only bring their previews again.
  const long =
    more > 0 && format === "text" && mode !== "clear"
      ? Math.min(countInState(store, member.id, "previewed") - previewedAgain, more)
      : 0;
  const history = isFirst ? countInState(store, member.id, "history") : 0;
  return [
    more > 0 && mode === "clear" && `${more} more marked as read without being shown.`,
    more > long && mode !== "clear" && `${more - long} more unread. Run \`ntfy-bus inbox\` again.`,
    long > 0 && `${count(long, "long message")} previewed before, and unread until \`ntfy-bus read\` has shown it.`,
    kept > 0 && `${count(kept, "answer")} kept for other sessions. See them with --all.`,
    history > 0 && `${count(history, "earlier message")} kept as history, not as unread. See them with --all.`,
  ].filter((remark) => remark !== false);
}

/** Gives whether there was anything to clear. */
function clearBatch({ store, member }: Mailbox, others: string[], last: number): boolean {
  return store.write(() => {
    const batch = unreadUpTo(store, member.id, others, last, CLEAR_BATCH);
    for (const delivery of batch) applyToDelivery(store, delivery, { type: "shown" });
    return batch.length > 0;
  });
}

/** A reply belongs to the session that it answers, for as long as that session lasts. */
function reservedForOthers(mailbox: Mailbox): { session: string; total: number }[] {
  const reserved = reservedCounts(mailbox.store, mailbox.member.id);
  return reserved.filter(({ session }) => session !== mailbox.session?.key && isSessionAlive(mailbox, session));
}
