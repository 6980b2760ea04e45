import { BusError } from "../base/error.ts";
import type { Bus } from "../identity/world.ts";
import { shownName } from "../output/quote.ts";
import { ago } from "../output/words.ts";
import { nameKey } from "../protocol/names.ts";
import { deliveriesOf, removeDelivery } from "../store/deliveries.ts";
import { activeMembers } from "../store/members.ts";
import { messagesWithNewKey, setTrust } from "../store/messages.ts";
import { distrustOtherKeys, pinsOf, trustKey } from "../store/pins.ts";
import { withdrawWarnings } from "../store/warnings.ts";
import { deliver } from "./deliver.ts";

/** Accepts a sender's new key, for what it has signed already too. Gives the key. */
export function acceptNewKey(bus: Bus, name: string, prefix = "", isOnlyKey = false): string {
  const { store } = bus;
  const key = nameKey(name);
  const matching = pinsOf(store, key).filter((pin) => pin.key.startsWith(prefix) && (prefix || !pin.is_trusted));
  const [chosen] = matching;
  if (!chosen)
    throw new BusError(
      "usage",
      `No such new key has been seen for ${shownName(name)}.`,
      "Have that sender send something first.",
    );
  // Accepting them all would let an impostor in beside the real one.
  if (matching.length > 1) {
    const list = matching.map((pin) => `${pin.key} (first seen ${ago(pin.seen_at, store.clock.now())})`).join(", ");
    const next = "`ntfy-bus status` on that host shows its own. Give it with --key.";
    throw new BusError("usage", `${shownName(name)} has several new keys: ${list}.`, next);
  }
  store.write(() => {
    trustKey(store, key, name, chosen.key);
    if (isOnlyKey) distrustOtherKeys(store, key, chosen.key);
    const members = activeMembers(store, bus.id);
    for (const message of messagesWithNewKey(store, key, chosen.key)) {
      setTrust(store, message.n, "verified");
      const withheld = deliveriesOf(store, message.n).filter(({ state }) => state === "withheld");
      for (const delivery of withheld) removeDelivery(store, delivery);
      if (withheld.length > 0) deliver(bus, members, { ...message, trust: "verified" }, "live");
    }
    withdrawWarnings(store, "new-key", `${key}:`);
    for (const { id } of members) withdrawWarnings(store, "withheld", `${id}:${key}:`);
  });
  return chosen.key;
}
