import { BROADCAST_KEY, nameKey } from "../../protocol/names.ts";
import { parseTitle } from "../../protocol/title.ts";
import type { Profile } from "../../store/members.ts";
import type { Outgoing } from "../../store/outbox.ts";
import { deliveriesHere } from "../../store/receipts.ts";
import type { Bus } from "../mailbox.ts";

export type Progress = "delivered" | "read";
export type SentState = "queued" | "published" | Progress | "failed";

/** Name keys. Nobody confirms a broadcast. */
export function namedIn({ title }: Pick<Outgoing, "title">): string[] {
  return parseTitle(title)
    .to.map(nameKey)
    .filter((key) => key !== BROADCAST_KEY);
}

/** How far a message has come with each named recipient: by receipt or, on this host, by a look in the store. */
export function progressOf({ store }: Bus, message: Outgoing): Map<string, Progress | undefined> {
  const known = new Map<string, Progress>(JSON.parse(message.receipts));
  for (const { profile, state } of deliveriesHere(store, message.id)) {
    for (const key of (JSON.parse(profile) as Profile).filters) {
      if (known.get(key) !== "read") known.set(key, state === "read" ? "read" : "delivered");
    }
  }
  return new Map(namedIn(message).map((key) => [key, known.get(key)]));
}

export function unconfirmed(bus: Bus, message: Outgoing): string[] {
  return [...progressOf(bus, message)].flatMap(([key, progress]) => (progress ? [] : [key]));
}

/** With several recipients, it is as far as the slowest. */
export function stateOf(bus: Bus, message: Outgoing): SentState {
  if (message.state === "queued" || message.state === "failed") return message.state;
  const all = [...progressOf(bus, message).values()];
  if (all.length === 0 || all.includes(undefined)) return "published";
  return all.includes("delivered") ? "delivered" : "read";
}
