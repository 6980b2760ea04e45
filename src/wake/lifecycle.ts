import { SECOND } from "../base/time.ts";
import type { WakeGroup, WakeStatus } from "../store/wakes.ts";

// due | deferred ──ring──▶ rung ──ring──▶ rung ... ──exhausted──▶ resting ──ring──▶ rung
// `held` never rings. Each state ends when the message is shown, which removes its row.

export const RINGS_PER_SESSION = 3;
/** Time for a waiting `ask` to print its answer. If it has been killed, the answer rings after this. */
export const ASK_GRACE = 5 * SECOND;

export type WakeEvent =
  /** `interval` is the wait after a session's first ring. It doubles with each. */
  | { type: "ring"; session: string; now: number; interval: number }
  /** Every session has been tried. It rings again only for a waker that starts later. */
  | { type: "exhausted" };

export function firstWake({
  owner,
  isPastHopLimit,
  isAwaited,
  now,
}: {
  owner: string | null;
  isPastHopLimit: boolean;
  isAwaited: boolean;
  now: number;
}): WakeStatus {
  const unrung = { owner, rings: 0, tried: "[]", due_at: null };
  if (isPastHopLimit) return { ...unrung, state: "held" };
  return isAwaited ? { ...unrung, state: "deferred", due_at: now + ASK_GRACE } : { ...unrung, state: "due" };
}

export function wakeAfter(
  { owner, rings, tried }: Pick<WakeStatus, "owner" | "rings" | "tried">,
  event: WakeEvent,
): WakeStatus {
  if (event.type === "exhausted") return { state: "resting", due_at: null, owner, rings, tried };
  const isAgain = owner === event.session;
  const isSpent = !isAgain && owner !== null && rings >= RINGS_PER_SESSION;
  const count = isAgain ? Math.min(rings + 1, RINGS_PER_SESSION) : 1;
  return {
    state: "rung",
    due_at: event.now + event.interval * 2 ** (count - 1),
    owner: event.session,
    rings: count,
    tried: isSpent ? JSON.stringify([...JSON.parse(tried), owner]) : tried,
  };
}

export function longestRingWait(interval: number): number {
  return interval * 2 ** (RINGS_PER_SESSION - 1);
}

export interface Choice {
  /** The sessions that can be woken, the first choice first. */
  sessions: string[];
  /** A session whose waker has just started, and so has heard no earlier ring. */
  newcomer?: string;
  /** The session that the mail answers is alive, and may only be between two runs of `wait`. */
  isOwnerExpected: boolean;
}

/** The session that the mail answers or last rang, for a few rings. Then the next that has not been tried. */
export function chooseSession(
  group: Pick<WakeGroup, "owner" | "rings" | "tried" | "sent_by">,
  { sessions, newcomer, isOwnerExpected }: Choice,
): string | undefined {
  const { owner, rings } = group;
  const candidates = sessions.filter((key) => key !== group.sent_by);
  if (owner && candidates.includes(owner) && rings < RINGS_PER_SESSION) return owner;
  if (newcomer && rings > 0 && candidates.includes(newcomer)) return newcomer;
  if (owner && rings === 0 && isOwnerExpected) return undefined;
  const tried: string[] = JSON.parse(group.tried);
  return candidates.find((key) => key !== owner && !tried.includes(key));
}

/**
 * A woken session's hop count. A count is only its sender's claim, so one wake raises it by a limited step. Agents that
 * really answer each other wake each other again and again, and so still reach the limit.
 */
export function hopsAfterWake(current: number, claimed: number, maxHops: number): number {
  return Math.max(current, Math.min(claimed + 1, current + Math.max(2, Math.floor(maxHops / 10))));
}
