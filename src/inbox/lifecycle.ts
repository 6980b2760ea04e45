import type { Delivery, DeliveryState } from "../store/deliveries.ts";
import { isUnread, updateDelivery } from "../store/deliveries.ts";
import type { Store } from "../store/store.ts";

// unread ──previewed──▶ previewed ──shown──▶ read        unread | previewed ──withdrawn──▶ history
//    └───────────────────shown───────────────┘
// `withheld` waits for its key to be trusted, and is then delivered anew.

export type DeliveryEvent =
  /** All of it has been written out, or its reader has asked to clear it. */
  | { type: "shown" }
  | { type: "previewed"; now: number }
  /** A stretch of a long text has been written out. */
  | { type: "excerpt"; start: number; end: number; total: number; now: number }
  | { type: "withdrawn" }
  /** A receipt for the state `state` has been published. */
  | { type: "confirmed"; state: DeliveryState }
  /** Another copy has come, perhaps from a sender that did not get the receipt. */
  | { type: "repeated" };

type Changes = Partial<Pick<Delivery, "state" | "receipt" | "reserved_for" | "previewed_at" | "read_to">>;

/** What an event changes, or nothing if it does not apply. */
export function deliveryAfter(
  delivery: Pick<Delivery, "state" | "receipt" | "read_to">,
  event: DeliveryEvent,
): Changes | undefined {
  const { state, receipt, read_to } = delivery;
  if (event.type === "repeated") return receipt === "sent" ? { receipt: "due" } : undefined;
  // One that was read in the meantime stays due.
  if (event.type === "confirmed") return receipt === "due" && state === event.state ? { receipt: "sent" } : undefined;
  if (!isUnread(state)) return undefined;
  switch (event.type) {
    case "shown":
      return { state: "read", reserved_for: null, receipt: receipt === "none" ? "none" : "due" };
    case "withdrawn":
      return { state: "history", reserved_for: null };
    case "previewed":
      return { state: "previewed", previewed_at: event.now };
    case "excerpt": {
      // Skipping ahead does not count as reading what lies between.
      const readTo = event.start <= read_to ? Math.max(read_to, event.end) : read_to;
      if (readTo >= event.total) return deliveryAfter(delivery, { type: "shown" });
      return { state: "previewed", previewed_at: event.now, read_to: readTo };
    }
  }
}

/** Call it inside a write in which the row was read. */
export function applyToDelivery(store: Store, delivery: Delivery | undefined, event: DeliveryEvent): void {
  const changes = delivery && deliveryAfter(delivery, event);
  if (changes) updateDelivery(store, delivery, changes);
}
