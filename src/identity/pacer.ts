import type { BusError } from "../base/error.ts";
import { explain } from "../base/error.ts";
import { THROTTLE_WAIT } from "../base/retry.ts";
import { MINUTE } from "../base/time.ts";
import type { Records } from "../store/records.ts";
import { getRecord, setRecord } from "../store/records.ts";
import type { Bus } from "./world.ts";

// ntfy reports neither its burst nor its refill rate. So the host publishes freely until it is throttled, takes the
// rate from how much got through between two refusals, and then stays under it, which leaves requests for reconnects.

const PARK_WAIT = MINUTE;
const HEADROOM = 1.25;
/** Each success tries a little faster, in case the estimate was too careful. */
const SPEED_UP = 0.98;
const FORGET_AFTER = 10 * MINUTE;

type Pace = Records["pacer"];

/** How long until this host may publish to the server, and why not before. */
export function nextTurn(bus: Bus): { wait: number; reason: string } {
  const pace = currentPace(bus);
  return { wait: pace ? bus.store.clock.timeLeft(pace.nextAt, PARK_WAIT) : 0, reason: pace?.reason ?? "" };
}

export function recordPublished(bus: Bus): void {
  const pace = currentPace(bus);
  if (!pace) return;
  const spacing = pace.spacing * SPEED_UP;
  save(bus, { ...pace, spacing, nextAt: bus.store.clock.now() + spacing, sentSince: pace.sentSince + 1 });
}

export function recordThrottled(bus: Bus, error: BusError): void {
  const { clock } = bus.store;
  const pace = currentPace(bus);
  const measured =
    pace && pace.sentSince > 0 ? (HEADROOM * clock.distanceFrom(pace.throttledAt)) / pace.sentSince : pace?.spacing;
  const spacing = Math.min(measured ?? 0, HEADROOM * THROTTLE_WAIT);
  const nextAt = clock.now() + (error.code === "parked" ? PARK_WAIT : THROTTLE_WAIT);
  save(bus, { nextAt, spacing, throttledAt: clock.now(), sentSince: 0, reason: explain(error) });
}

/** A stream or poll was throttled. Publishing stands back, so that its retry gets the next request. */
export function yieldToReaders(bus: Bus, error: BusError): void {
  const now = bus.store.clock.now();
  const pace = currentPace(bus) ?? { spacing: 0, throttledAt: now, sentSince: 0 };
  save(bus, { ...pace, nextAt: now + 1.5 * THROTTLE_WAIT, reason: explain(error) });
}

function currentPace({ store, endpoint }: Bus): Pace | undefined {
  const pace = getRecord(store, "pacer", endpoint);
  return pace && store.clock.distanceFrom(pace.nextAt) < FORGET_AFTER ? pace : undefined;
}

function save({ store, endpoint }: Bus, pace: Pace): void {
  setRecord(store, "pacer", endpoint, pace);
}
