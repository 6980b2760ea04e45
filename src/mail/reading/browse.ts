import { BusError } from "../../base/error.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../base/time.ts";
import type { Message } from "../../output/message.ts";
import { count } from "../../output/words.ts";
import { nameKey } from "../../protocol/names.ts";
import { findText, indexBatch } from "../../store/search.ts";
import { threadOf } from "../../store/threads.ts";
import type { Mailbox } from "../mailbox.ts";
import { fitPage, type InboxRequest } from "./inbox.ts";
import { findMessage } from "./lookup.ts";

// Threads and searches cover all traffic on the bus, and mark nothing as read.

export interface Found {
  messages: Message[];
  /** The same as text, if that was asked for, and then what was left out. */
  texts: string[];
}

export interface Query {
  text: string;
  from?: string;
  since?: string;
  until?: string;
  limit: number;
}

const MAX_TERMS = 100;
const LONGEST_HIT_SHOWN = 600;
const UNITS: Record<string, number> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };

/** Oldest first. Text that is too long keeps the end of the conversation. */
export async function findThread(mailbox: Mailbox, id: string, format: InboxRequest["format"]): Promise<Found> {
  const numbers = threadOf(mailbox.store, mailbox.member, (await findMessage(mailbox, id)).id);
  const page = (await fitPage(mailbox, numbers.toReversed(), format)).reverse();
  const hidden = numbers.length - page.length;
  const remarks =
    hidden > 0 ? [`${count(hidden, "earlier message")} left out. \`ntfy-bus thread --json\` has all.`] : [];
  return { messages: page.map(({ message }) => message), texts: [...remarks, ...page.map(({ text }) => text)] };
}

/** Newest first. */
export async function search(mailbox: Mailbox, query: Query, format: InboxRequest["format"]): Promise<Found> {
  const { store, member } = mailbox;
  const { text, from, limit } = query;
  const terms = [...new Set(text.toWellFormed().split(/[\s\0]+/))].filter(Boolean).slice(0, MAX_TERMS);
  const [since, until] = [secondsOf("since", query.since), secondsOf("until", query.until)];
  while (indexBatch(store));
  const numbers = findText(store, member, { terms, senderKey: from && nameKey(from), since, until, limit: limit + 1 });
  const page = await fitPage(mailbox, numbers.slice(0, limit), format, LONGEST_HIT_SHOWN);
  const remarks = numbers.length > page.length ? ["There are more. Add words or a filter, or raise the limit."] : [];
  const texts = numbers.length > 0 ? [...page.map(({ text }) => text), ...remarks] : ["Nothing was found."];
  return { messages: page.map(({ message }) => message), texts };
}

function secondsOf(name: "since" | "until", text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const [, amount, unit = ""] = /^(\d+) ?([smhdw])$/.exec(text.toLowerCase()) ?? [];
  // A bare date is a whole day of local time, where Date.parse would take midnight UTC.
  const moment = text.length === 10 ? `${text}T${name === "since" ? "00:00:00" : "23:59:59"}` : text;
  const time = amount
    ? Date.now() - Number(amount) * (UNITS[unit] ?? 0)
    : new Date(text.slice(0, 10)).toJSON()?.startsWith(text.slice(0, 10)) && text.length >= 10 && Date.parse(moment);
  if (time) return Math.floor(time / SECOND);
  throw new BusError(
    "usage",
    `The time for ${name} is not clear.`,
    "Give an age such as 2h or 3d, or a date such as 2027-01-02.",
  );
}
