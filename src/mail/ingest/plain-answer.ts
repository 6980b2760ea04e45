import { BROADCAST_KEY } from "../../protocol/names.ts";
import { isAddressed, matterOf, withoutRe } from "../../protocol/title.ts";
import { unanswered } from "../../store/threads.ts";
import { goesBy } from "../control/roster.ts";
import type { Arrival, Intake } from "./keep.ts";

/**
 * A phone cannot name the message that it answers, so its subject does: that of an ask, or any after `Re:`. Our own
 * clients have `reply`, so from them only `Re:` counts.
 */
export function questionAnsweredBy(
  { bus, members }: Intake,
  { route, tags, senderKey, packet }: Arrival,
): string | undefined {
  const hasRe = withoutRe(route.subject) !== route.subject;
  if (tags && (!hasRe || tags.asks)) return undefined;
  const askers = members.filter(({ profile }) => isAddressed(route.to, profile.filters)).map(({ id }) => id);
  if (askers.length === 0) return undefined;
  return unanswered(bus.store, { matter: matterOf(route.subject), senderKey, time: packet.time }).find(
    ({ member, recipients, ask_until }) =>
      askers.includes(member) &&
      (hasRe || ask_until !== null) &&
      isAddressed(recipients.split(","), [BROADCAST_KEY, ...goesBy(bus, senderKey)]),
  )?.id;
}
