import { distance } from "fastest-levenshtein";
import { MINUTE } from "../../base/time.ts";
import { nameKey } from "../../protocol/names.ts";
import { takeTurn } from "../../store/state.ts";
import { refresh } from "../capture/refresh.ts";
import { rosterOf } from "../control/roster.ts";
import type { Mailbox } from "../mailbox.ts";

/** A warning for each of these names that is nobody's on the bus. `mayAsk`: the server is there to be asked first. */
export async function strangerWarnings(mailbox: Mailbox, names: string[], mayAsk: boolean): Promise<string[]> {
  const { store, bus } = mailbox;
  // Once in a while only, or each message to a phone that never writes would cost three requests.
  if (mayAsk && takeTurn(store, `strangers:${bus.id}`, MINUTE / 6)) await refresh(mailbox, { needsControl: true });
  const known = rosterOf(bus).flatMap(({ name, about }) => [name, ...(about?.aliases ?? [])]);
  return names.flatMap((name) => {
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
