import { MINUTE } from "../base/time.ts";
import type { Bus } from "../identity/world.ts";
import { MAX_READABLE_PARTS } from "../protocol/body.ts";
import type { MessageRow } from "../store/messages.ts";
import type { MissingBody } from "../store/missing-bodies.ts";
import { missingBody, saveMissingBody } from "../store/missing-bodies.ts";

// ──wanted──▶ fetching ──lacking──▶ lacking ──asked──▶ asked ──wanted (its header came again)──▶ fetching
// An ask that gets no answer in time leads to another fetch too.
// The row goes when the body is whole, or when there is no more hope of it.

/** An answer can take a while from a sender that is away, or that a rate limit slows. */
export const ASK_AGAIN_AFTER = 30 * MINUTE;
const MOST_ASKS = 8;

export type MissingBodyEvent =
  /** A recipient here needs the body, and it may be on the server. */
  | { type: "wanted" }
  | { type: "fetch-failed"; retryIn: number }
  /** The server does not have all of it, so its sender must publish it again. */
  | { type: "lacking" }
  | { type: "asked" }
  | { type: "ended" };

type Status = Pick<MissingBody, "state" | "failures" | "asks" | "due_at">;

/** The next status, or nothing if the row goes. */
export function missingBodyAfter(status: Status | undefined, event: MissingBodyEvent, now: number): Status | undefined {
  const { failures = 0, asks = 0 } = status ?? {};
  switch (event.type) {
    case "wanted":
      return status?.state === "fetching" ? status : { state: "fetching", failures: 0, asks, due_at: now };
    case "fetch-failed":
      return status && { state: "fetching", failures: failures + 1, asks, due_at: Math.ceil(now + event.retryIn) };
    case "lacking":
      return asks < MOST_ASKS ? { state: "lacking", failures: 0, asks, due_at: now } : undefined;
    case "asked":
      if (!status || status.state === "fetching") return status;
      return asks + 1 < MOST_ASKS
        ? { state: "asked", failures, asks: asks + 1, due_at: now + ASK_AGAIN_AFTER }
        : undefined;
    case "ended":
      return undefined;
  }
}

export function applyToMissingBody(
  { store, id: bus }: Bus,
  message: Pick<MessageRow, "n" | "source">,
  event: MissingBodyEvent,
): void {
  store.write(() => {
    const next = missingBodyAfter(missingBody(store, message.n), event, store.clock.now());
    const parts = JSON.parse(message.source ?? "{}").parts ?? MAX_READABLE_PARTS;
    saveMissingBody(store, message.n, next && { ...next, message: message.n, bus, parts });
  });
}
