import { BusError } from "../../base/error.ts";
import { SECOND } from "../../base/time.ts";
import { type Message, type Rendered, renderMessage } from "../../output/message.ts";
import { count } from "../../output/words.ts";
import {
  countInState,
  lastDeliveryNumber,
  listAll,
  listUnread,
  markAllRead,
  markRead,
  reservedCounts,
  stopRinging,
} from "../../store/deliveries.ts";
import { withLock } from "../../store/lock.ts";
import { memberState } from "../../store/members.ts";
import { messageByNumber } from "../../store/messages.ts";
import { getRecord, setRecord } from "../../store/state.ts";
import { markWarned, warningsFor } from "../../store/warnings.ts";
import { staleWarning } from "../capture/refresh.ts";
import type { Mailbox } from "../mailbox.ts";
import { isSessionAlive, noteSessionUse } from "../sessions.ts";

export interface InboxRequest {
  limit: number;
  /** `peek` and `all` mark nothing. `clear` marks even what is not shown. */
  mode: "read" | "peek" | "all" | "clear";
  /** Text is held to a size that a model's context can take. JSON is exact. */
  format: "text" | "json";
  /** Why the store could not be brought up to date. */
  problem?: BusError;
}

export interface InboxPage {
  messages: Message[];
  /** The same as text, if that was asked for. */
  texts: string[];
  /** How many more there are, and whatever else the reader should know. */
  remarks: string[];
  warnings: string[];
}

export const DEFAULT_LIMIT = 20;
/** Leaves room for the remarks within 20,000 characters. */
export const TEXT_BUDGET = 18_000;
const LONGEST_BODY_SHOWN = 8000;

/** Hands a page of mail to `show`, and marks it read only once that has succeeded. */
export async function readInbox(
  mailbox: Mailbox,
  request: InboxRequest,
  show: (page: InboxPage) => Promise<void>,
): Promise<void> {
  const { store, member } = mailbox;
  const { mode, limit } = request;
  const isMarking = mode === "read" || mode === "clear";
  const run = async (): Promise<true> => {
    const reserved = reservedForOthers(mailbox);
    const owners = reserved.map(({ owner }) => owner);
    const kept = reserved.reduce((sum, { total }) => sum + total, 0);
    const upTo = mode === "clear" ? lastDeliveryNumber(store) : 0;
    const listed = mode === "all" ? listAll(store, member.id, limit + 1) : listUnread(store, member.id, owners, limit);
    const shown = await fitPage(
      mailbox,
      listed.slice(0, limit).map(({ message }) => message),
      request.format,
    );
    const more =
      mode === "all" ? listed.length - shown.length : memberState(store, member.id).unread - kept - shown.length;
    const isFirst = getRecord(store, "mark", `greeted:${member.id}`) === undefined;
    const history = isFirst && mode !== "all" ? countInState(store, member.id, "history") : 0;
    const warnings = warningsFor(store, member, "new");
    const { problem } = request;
    // "No mail" would be a false answer from a server that turned us away.
    if (shown.length === 0 && (problem?.isFinal || problem?.code === "config")) {
      throw new BusError(problem.code, problem.message, [problem.next, ...warnings.map(({ text }) => text)].join("\n"));
    }
    const remarks = [
      more > 0 && mode === "all" && "There is older mail. Raise --limit, or use `ntfy-bus search`.",
      more > 0 && mode === "clear" && `${more} more marked as read without being shown.`,
      more > 0 && (mode === "read" || mode === "peek") && `${more} more unread. Run \`ntfy-bus inbox\` again.`,
      kept > 0 && mode !== "all" && `${count(kept, "answer")} kept for other sessions. See them with --all.`,
      history > 0 && `${count(history, "earlier message")} kept as history, not as unread. See them with --all.`,
    ];
    await show({
      messages: shown.map(({ message }) => message),
      texts: shown.map(({ text }) => text),
      remarks: remarks.filter((remark) => remark !== false),
      warnings: [...warnings.map(({ text }) => text), ...(problem ? [staleWarning(problem)] : [])],
    });

    if (!isMarking || (shown.length === 0 && warnings.length === 0 && !isFirst && !mailbox.session)) return true;
    store.write(() => {
      markAsRead(mailbox, shown);
      if (mode === "clear") markAllRead(store, member.id, owners, upTo);
      if (warnings.length > 0) markWarned(store, member.id, warnings.at(-1)?.n ?? 0);
      if (isFirst) setRecord(store, "mark", `greeted:${member.id}`, Date.now());
    });
    return true;
  };
  if (await (isMarking ? withLock(store.dir, `reader-${member.id}`, 15 * SECOND, run) : run())) return;
  const next = "Let it finish or end it. `ntfy-bus inbox --peek` works meanwhile.";
  throw new BusError("other", "Another `inbox` of this identity is still writing its output.", next);
}

/** Call it only once they have been written out. A preview stays unread, but stops ringing. */
export function markAsRead(mailbox: Mailbox, shown: { n: number; isWhole: boolean }[]): void {
  const { store, member } = mailbox;
  store.write(() => {
    for (const { n, isWhole } of shown) if (!isWhole) stopRinging(store, member.id, n);
    markRead(
      store,
      member.id,
      shown.filter(({ isWhole }) => isWhole).map(({ n }) => n),
    );
    noteSessionUse(mailbox);
  });
}

export async function loadMessage({ store, bus }: Mailbox, n: number): Promise<Message> {
  const row = messageByNumber(store, n);
  return {
    id: row.id,
    time: row.time,
    from: row.sender,
    to: row.recipients ? row.recipients.split(",") : [],
    subject: row.subject,
    body: row.body,
    replyTo: row.reply_to,
    asks: row.asks > 0,
    trust: row.trust ?? (await (await import("../trust.ts")).withTrust(bus, row)).trust,
    incomplete: row.incomplete ?? (row.remote && "Its body has not been fetched. Only recipients fetch it."),
  };
}

/** As many of these messages as the text budget takes, in the given order. */
export async function fitPage(
  mailbox: Mailbox,
  numbers: number[],
  format: InboxRequest["format"],
  longestBody = LONGEST_BODY_SHOWN,
): Promise<(Rendered & { n: number; message: Message })[]> {
  const page = [];
  let room = TEXT_BUDGET;
  for (const n of numbers) {
    const message = await loadMessage(mailbox, n);
    const rendered = format === "text" ? renderMessage(message, longestBody) : { text: "", isWhole: true };
    room -= format === "text" ? rendered.text.length + 2 : 0;
    if (room < 0 && page.length > 0) break;
    page.push({ ...rendered, n, message });
  }
  return page;
}

/** A reply belongs to the session that it answers, for as long as that session lasts. */
function reservedForOthers(mailbox: Mailbox): { owner: string; total: number }[] {
  const reserved = reservedCounts(mailbox.store, mailbox.member.id);
  return reserved.filter(({ owner }) => owner !== mailbox.session?.key && isSessionAlive(mailbox, owner));
}

/** Names the identity, so that an agent in the wrong folder can see whose mail this is. */
export function inboxText({ identity }: Mailbox, { texts, remarks }: InboxPage): string {
  const heading =
    texts.length > 0 ? `Mail for ${identity.name}, newest first:` : `No unread mail for ${identity.name}.`;
  return [heading, ...texts, remarks.join("\n")].filter(Boolean).join("\n\n");
}
