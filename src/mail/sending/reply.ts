import { BusError } from "../../base/error.ts";
import { clip } from "../../output/quote.ts";
import { BROADCAST, isName, nameKey } from "../../protocol/names.ts";
import { namesIn, withoutRe } from "../../protocol/title.ts";
import type { Heading } from "../../store/messages.ts";
import type { Mailbox } from "../mailbox.ts";
import { fitPage, markAsRead } from "../reading/inbox.ts";
import { findMessage } from "../reading/lookup.ts";
import type { Sent } from "./publish.ts";
import { type SendOptions, sendMessage } from "./send.ts";

export interface Reply {
  id: string;
  body: Uint8Array;
  priority?: number;
  /** To everyone that the message was addressed to, besides its sender. */
  isToAll?: boolean;
}

/** Within a title's 1,024 bytes even where each character takes three. */
const MAX_SUBJECT_LENGTH = 240;

export async function sendReply(
  mailbox: Mailbox,
  { id, isToAll, ...content }: Reply,
  options: SendOptions,
): Promise<Sent> {
  const original = await findMessage(mailbox, id);
  const subject = `Re: ${clip(withoutRe(original.subject).replace(/[\p{Cc}\u2028\u2029]+/gu, " "), MAX_SUBJECT_LENGTH)}`;
  const to = recipientsOf(mailbox, original, isToAll).join(",");
  // What has been answered should not ring again. As in the inbox, a body that only a preview shows stays unread.
  const shown = await fitPage(mailbox, [original.n], "text");
  const onQueued = (): void => markAsRead(mailbox, shown);
  return sendMessage(mailbox, { ...content, to, subject, replyTo: original.id }, { ...options, onQueued });
}

/** A reply to one's own message is a follow-up to those who got it. */
function recipientsOf({ member }: Mailbox, { sender, sender_key, recipients }: Heading, isToAll?: boolean): string[] {
  const isOther = (name: string): boolean =>
    name === BROADCAST || (isName(name) && !member.profile.filters.includes(nameKey(name)));
  const others = recipients.split(",").filter(isOther);
  if (sender_key === member.key && others.length > 0) return others;
  // A person's title may have anything for a sender, such as two words.
  const name = namesIn(sender).join("-");
  if (isName(name)) return [name, ...(isToAll ? others : [])];
  throw new BusError("usage", "That message names no sender to answer.", "Use `ntfy-bus send` with a name.");
}
