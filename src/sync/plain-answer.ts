import { speaksFor } from "../identity/roster.ts";
import type { Bus } from "../identity/world.ts";
import type { Decoded } from "../protocol/decode.ts";
import { BROADCAST_KEY, nameKey } from "../protocol/names.ts";
import { isAddressed, parseTitle, subjectKey, withoutRe } from "../protocol/title.ts";
import type { Member } from "../store/members.ts";
import { unanswered } from "../store/outbox.ts";

/**
 * A phone cannot name the message that it answers, so its subject does: that of an ask, or any after `Re:`. Our own
 * clients have `reply`, so from them only `Re:` counts.
 */
export function questionAnsweredBy(
  bus: Bus,
  members: Member[],
  { route, tags, packet }: Pick<Decoded, "route" | "tags" | "packet">,
): string | undefined {
  const hasRe = withoutRe(route.subject) !== route.subject;
  if (tags && (!hasRe || tags.asks)) return undefined;
  const askers = members.filter(({ profile }) => isAddressed(route.to, profile.filters)).map(({ id }) => id);
  if (askers.length === 0) return undefined;
  const senderKey = nameKey(route.from);
  return unanswered(bus.store, subjectKey(route.subject), senderKey, packet.time).find(
    ({ member, title, is_question }) =>
      askers.includes(member) &&
      (hasRe || is_question) &&
      isAddressed(parseTitle(title).to, [BROADCAST_KEY, ...speaksFor(bus, senderKey)]),
  )?.id;
}
