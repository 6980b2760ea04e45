import type { ErrorCode } from "./error.ts";
import { MINUTE, SECOND } from "./time.ts";

const BACKOFF = [50, 200, 500, SECOND, 2 * SECOND, 4 * SECOND];

/** ntfy gives back one request in this time. */
export const THROTTLE_WAIT = 5 * SECOND;

/** The least wait after each kind of failure. A server that cannot be reached gets the backoff alone. */
const LEAST_WAIT: Partial<Record<ErrorCode, number>> = {
  throttled: THROTTLE_WAIT,
  other: 5 * SECOND,
  config: 5 * SECOND,
  refused: 15 * SECOND,
  foreign: 15 * SECOND,
  parked: MINUTE,
  denied: MINUTE,
  unauthorized: MINUTE,
};

export const LONGEST_RETRY_DELAY = MINUTE + 5 * SECOND;

/** The one retry policy. `failures` counts those in a row before this one, and `random` is from 0 up to 1. */
export function retryDelay(code: ErrorCode, failures: number, random: number): number {
  const backoff = BACKOFF[Math.min(failures, BACKOFF.length - 1)] ?? 0;
  return (LEAST_WAIT[code] ?? 0) + backoff * (0.75 + random / 2);
}
