import { BusError } from "../base/error.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../base/time.ts";
import type { Mailbox } from "../identity/world.ts";
import type { Message, Size } from "../output/message.ts";
import { roomAfter } from "../output/message.ts";
import { count } from "../output/words.ts";
import { nameKey } from "../protocol/names.ts";
import { threadOf } from "../store/messages.ts";
import { findText } from "../store/search.ts";
import type { Format } from "./page.ts";
import { fitPage } from "./page.ts";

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

const REMARKS = " ".repeat(200);
const MAX_TERMS = 100;
const LONGEST_HIT_SHOWN = 600;
const UNITS: Record<string, number> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };

/** Oldest first. Text that is too long keeps the end of the conversation. */
export async function findThread(mailbox: Mailbox, id: string, format: Format, room: Size): Promise<Found> {
  const numbers = threadOf(mailbox.store, mailbox.member, id);
  const page = (await fitPage(mailbox.bus, numbers.toReversed(), format, roomAfter(room, REMARKS))).reverse();
  const hidden = numbers.length - page.length;
  const remarks =
    hidden > 0 ? [`${count(hidden, "earlier message")} left out. \`ntfy-bus thread --json\` has all.`] : [];
  return { messages: page.map(({ message }) => message), texts: [...remarks, ...page.map(({ text }) => text)] };
}

/** Newest first. */
export async function search(mailbox: Mailbox, query: Query, format: Format, room: Size): Promise<Found> {
  const { store, member } = mailbox;
  const { text, from, limit } = query;
  const terms = [...new Set(text.toWellFormed().split(/[\s\0]+/))].filter(Boolean).slice(0, MAX_TERMS);
  const now = store.clock.now();
  const [since, until] = [secondsOf("since", query.since, now), secondsOf("until", query.until, now)];
  const numbers = findText(store, member, { terms, senderKey: from && nameKey(from), since, until, limit: limit + 1 });
  const page = await fitPage(mailbox.bus, numbers.slice(0, limit), format, roomAfter(room, REMARKS), LONGEST_HIT_SHOWN);
  const remarks = numbers.length > page.length ? ["There are more. Add words or a filter, or raise the limit."] : [];
  const texts = numbers.length > 0 ? [...page.map(({ text }) => text), ...remarks] : ["Nothing was found."];
  return { messages: page.map(({ message }) => message), texts };
}

function secondsOf(name: "since" | "until", text: string | undefined, now: number): number | undefined {
  if (text === undefined) return undefined;
  const [, amount, unit = ""] = /^(\d+) ?([smhdw])$/.exec(text.toLowerCase()) ?? [];
  // A bare date is a whole day of local time, where Date.parse would take midnight UTC.
  const moment = text.length === 10 ? `${text}T${name === "since" ? "00:00:00" : "23:59:59"}` : text;
  const time = amount
    ? now - Number(amount) * (UNITS[unit] ?? 0)
    : new Date(text.slice(0, 10)).toJSON()?.startsWith(text.slice(0, 10)) && text.length >= 10 && Date.parse(moment);
  if (time) return Math.floor(time / SECOND);
  throw new BusError(
    "usage",
    `The time for ${name} is not clear.`,
    "Give an age such as 2h or 3d, or a date such as 2027-01-02.",
  );
}
