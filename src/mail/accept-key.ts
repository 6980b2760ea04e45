import { BusError } from "../base/error.ts";
import { shownName } from "../output/quote.ts";
import { ago } from "../output/words.ts";
import { nameKey } from "../protocol/names.ts";
import { removeWithheld } from "../store/deliveries.ts";
import { acceptKey, distrustOtherKeys, keysOf } from "../store/keys.ts";
import { membersOn } from "../store/members.ts";
import { headingByNumber, verifySignedBy } from "../store/messages.ts";
import { newKeyWarning, withdrawWarnings } from "../store/warnings.ts";
import { deliver } from "./ingest/deliver.ts";
import type { Mailbox } from "./mailbox.ts";

/** Accepts a sender's new key, for what it has signed already too. Gives the key. */
export async function acceptNewKey(
  { store, bus }: Mailbox,
  name: string,
  prefix = "",
  isOnlyKey = false,
): Promise<string> {
  const key = nameKey(name);
  const matching = keysOf(store, key).filter((row) => row.key.startsWith(prefix) && (prefix || !row.trusted));
  const [chosen] = matching;
  if (!chosen)
    throw new BusError(
      "usage",
      `No such new key has been seen for ${shownName(name)}.`,
      "Have that sender send something first.",
    );
  // Accepting them all would let an impostor in beside the real one.
  if (matching.length > 1) {
    const list = matching.map((row) => `${row.key} (first seen ${ago(row.seen_at)})`).join(", ");
    throw new BusError(
      "usage",
      `${shownName(name)} has several new keys: ${list}.`,
      "`ntfy-bus status` on that host shows its own. Give it with --key.",
    );
  }
  store.write(() => {
    acceptKey(store, key, chosen.key);
    if (isOnlyKey) distrustOtherKeys(store, key, chosen.key);
    const members = membersOn(store, bus.id);
    for (const n of verifySignedBy(store, key, chosen.key)) {
      if (removeWithheld(store, n)) deliver(bus, members, headingByNumber(store, n));
    }
    withdrawWarnings(store, newKeyWarning(key));
    for (const { id } of members) withdrawWarnings(store, `withheld:${id}:${key}:`);
  });
  await store.ringBell();
  return chosen.key;
}
