import { distance } from "fastest-levenshtein";
import { BusError } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import { rosterOf } from "../identity/roster.ts";
import type { Mailbox } from "../identity/world.ts";
import { clip } from "../output/quote.ts";
import { BROADCAST, isName, nameKey } from "../protocol/names.ts";
import { namesIn, withoutRe } from "../protocol/title.ts";
import { catchUp } from "../runtime/catch-up.ts";
import type { MessageRow } from "../store/messages.ts";
import { takeTurn } from "../store/records.ts";
import { rosterRow } from "../store/roster.ts";

/** Within a title's 1,024 bytes even where each character takes three. */
const MAX_SUBJECT_LENGTH = 240;
/** Asking more often would make each message to a phone that never writes cost three requests. */
const STRANGER_POLL_INTERVAL = 10 * SECOND;

export function replyRoute(
  { member }: Mailbox,
  { sender, sender_key, recipients, subject }: MessageRow,
  isToAll?: boolean,
): { to: string; subject: string } {
  const route = (names: string[]): { to: string; subject: string } => ({
    to: names.join(","),
    subject: `Re: ${clip(withoutRe(subject).replace(/[\p{Cc}\u2028\u2029]+/gu, " "), MAX_SUBJECT_LENGTH)}`,
  });
  const isOther = (name: string): boolean =>
    name === BROADCAST || (isName(name) && !member.profile.filters.includes(nameKey(name)));
  const others = recipients.split(",").filter(isOther);
  // A reply to one's own message is a follow-up to those who got it.
  if (sender_key === member.key && others.length > 0) return route(others);
  // A person's title may have anything for a sender, such as two words.
  const name = namesIn(sender).join("-");
  if (isName(name)) return route([name, ...(isToAll ? others : [])]);
  throw new BusError("usage", "That message names no sender to answer.", "Use `ntfy-bus send` with a name.");
}

/** A warning for each of these names that is nobody's on the bus. `mayAsk`: the server is there to be asked first. */
export async function strangerWarnings(mailbox: Mailbox, to: string[], mayAsk: boolean): Promise<string[]> {
  const { store, bus } = mailbox;
  const unseen = to.filter((name) => name !== BROADCAST && !rosterRow(store, bus.id, nameKey(name)));
  if (unseen.length === 0) return [];
  if (mayAsk && takeTurn(store, `strangers:${bus.id}`, STRANGER_POLL_INTERVAL))
    await catchUp(mailbox, { needsControl: true });
  const known = rosterOf(bus).flatMap(({ name, about }) => [name, ...(about?.aliases ?? [])]);
  return unseen.flatMap((name) => {
    const gapTo = (other: string): number => distance(nameKey(name), nameKey(other));
    if (known.some((other) => gapTo(other) === 0)) return [];
    const isNear = (other: string): boolean =>
      gapTo(other) <= Math.max(2, name.length / 4) || nameKey(other).startsWith(nameKey(name));
    const near = known
      .filter(isNear)
      .sort((a, b) => gapTo(a) - gapTo(b))
      .slice(0, 3);
    const hint = near.length > 0 ? `Did you mean ${near.join(" or ")}?` : "`ntfy-bus who` lists those that have.";
    return [`Nobody named ${name} has been seen on this bus. The message is sent all the same. ${hint}`];
  });
}
