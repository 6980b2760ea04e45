import { isIdentityName } from "../identity/roster.ts";
import type { Bus } from "../identity/world.ts";
import { referenceOf } from "../inbox/deliver.ts";
import { BROADCAST_KEY, nameKey } from "../protocol/names.ts";
import { parseTitle } from "../protocol/title.ts";
import { deliveriesOf } from "../store/deliveries.ts";
import { memberById } from "../store/members.ts";
import { messageById } from "../store/messages.ts";
import type { Outgoing } from "../store/outbox.ts";
import type { Confirmation, Progress } from "../store/receipts.ts";
import { confirmationsOf } from "../store/receipts.ts";
import { nextId } from "../sync/messages.ts";
import { hasFailed } from "./lifecycle.ts";

/** The state of a message, as its sender is shown it. */
export type SentState = "queued" | "published" | Progress | "failed";

/** Name keys. Nobody confirms a broadcast. */
export function namedIn({ title }: Pick<Outgoing, "title">): string[] {
  return parseTitle(title)
    .to.map(nameKey)
    .filter((key) => key !== BROADCAST_KEY);
}

/** How far a message has come with each named recipient: by receipt or, on this host, by a look in the store. */
export function progressOf(bus: Bus, message: Outgoing): Map<string, Progress | undefined> {
  const progress = new Map<string, Progress | undefined>(namedIn(message).map((key) => [key, undefined]));
  for (const { name, state } of confirmationsFor(bus, message))
    if (progress.get(name) !== "read") progress.set(name, state);
  return progress;
}

/** Those that count. Whether a name is a group is asked each time, since its owner may have turned up after the receipt. */
export function confirmationsFor(bus: Bus, message: Outgoing): Confirmation[] {
  const names = namedIn(message);
  return [...confirmationsOf(bus.store, message.id), ...confirmationsHere(bus, message)].filter(
    ({ name, sender }) => names.includes(name) && (name === sender || !isIdentityName(bus, name)),
  );
}

export function unconfirmed(bus: Bus, message: Outgoing): string[] {
  return [...progressOf(bus, message)].flatMap(([key, progress]) => (progress ? [] : [key]));
}

/** With several recipients, it is that of the one who is furthest behind. */
export function stateOf(bus: Bus, message: Outgoing): SentState {
  if (message.state === "queued") return "queued";
  if (hasFailed(message)) return "failed";
  const all = [...progressOf(bus, message).values()];
  if (all.length === 0 || all.includes(undefined)) return "published";
  return all.includes("delivered") ? "delivered" : "read";
}

/** Recipients on this host need no receipt. */
function confirmationsHere({ store }: Bus, { id, reference }: Outgoing): Confirmation[] {
  if (!reference) return [];
  let echo = messageById(store, id);
  while (echo && (referenceOf(echo) !== reference || echo.trust === "forged"))
    echo = messageById(store, nextId(echo.id, reference));
  return (echo?.body_state === "whole" ? deliveriesOf(store, echo.n) : []).flatMap(({ member, state }) => {
    const { key = "", profile } = (state !== "withheld" && memberById(store, member)) || {};
    return (
      profile?.filters.map(
        (name): Confirmation => ({ name, sender: key, state: state === "read" ? "read" : "delivered" }),
      ) ?? []
    );
  });
}
