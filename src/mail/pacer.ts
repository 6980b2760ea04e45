import { type BusError, explain } from "../base/error.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import { getRecord, type Records, setRecord } from "../store/state.ts";
import type { Bus } from "./mailbox.ts";

// ntfy reports neither its burst nor its refill rate. So the host publishes freely until it is throttled, takes the
// rate from how much got through between two refusals, and then stays under it, which leaves requests for reconnects.

export const THROTTLE_WAIT = 5 * SECOND;
const PARK_WAIT = MINUTE;
const HEADROOM = 1.25;
/** Each success tries a little faster, in case the estimate was too careful. */
const SPEED_UP = 0.98;
const FORGET_AFTER = 10 * MINUTE;

type Pace = Records["pacer"];

/** When this host may next publish to the server, and why not before. */
export function nextTurn(bus: Bus): { at: number; reason: string } {
  const pace = currentPace(bus);
  return { at: pace?.nextAt ?? 0, reason: pace?.reason ?? "" };
}

export function notePublished(bus: Bus): void {
  const pace = currentPace(bus);
  if (!pace) return;
  const spacing = pace.spacing * SPEED_UP;
  save(bus, { ...pace, spacing, nextAt: Date.now() + spacing, sentSince: pace.sentSince + 1 });
}

export function notePublishRefused(bus: Bus, error: BusError): void {
  const now = Date.now();
  const pace = currentPace(bus);
  const measured = pace && pace.sentSince > 0 ? (HEADROOM * (now - pace.throttledAt)) / pace.sentSince : pace?.spacing;
  const spacing = Math.min(measured ?? 0, HEADROOM * THROTTLE_WAIT);
  const nextAt = now + (error.code === "parked" ? PARK_WAIT : THROTTLE_WAIT);
  save(bus, { nextAt, spacing, throttledAt: now, sentSince: 0, reason: explain(error) });
}

/** A stream or poll was throttled. Publishing stands back, so that its retry gets the next request. */
export function yieldToReaders(bus: Bus, error: BusError): void {
  const pace = currentPace(bus) ?? { spacing: 0, throttledAt: Date.now(), sentSince: 0 };
  save(bus, { ...pace, nextAt: Date.now() + 1.5 * THROTTLE_WAIT, reason: explain(error) });
}

function currentPace({ store, endpoint }: Bus): Pace | undefined {
  const pace = getRecord(store, "pacer", endpoint);
  // A turn far ahead can only come from a clock that was set back.
  const age = Date.now() - (pace?.nextAt ?? 0);
  return age < FORGET_AFTER && age > -2 * PARK_WAIT ? pace : undefined;
}

function save({ store, endpoint }: Bus, pace: Pace): void {
  setRecord(store, "pacer", endpoint, pace);
}
