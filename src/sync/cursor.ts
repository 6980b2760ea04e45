import { SECOND } from "../base/time.ts";
import type { Cursor } from "../store/records.ts";

// settled ──polled──▶ proposed ──polled, at least CONFIRM_AFTER later──▶ settled on the candidate
//
// Live order is not cache order, so the last id seen is no place to resume from. Only a complete poll proposes a
// cursor, and only a second one, started later from the old cursor, adopts it.

/** A row that was given its place before a poll can be read by any poll that starts this much later. */
export const CONFIRM_AFTER = 30 * SECOND;

export const FIRST_CURSOR: Cursor = { state: "settled", id: null };

/** A complete poll from the cursor's `id`. */
export interface Polled {
  startedAt: number;
  endedAt: number;
  /** The last packet of the replay. */
  lastId: string | undefined;
}

/** Whether a poll that starts now confirms the candidate. */
export function isRipe(cursor: Cursor, now: number): boolean {
  return cursor.state === "proposed" && now - cursor.proposedAt >= CONFIRM_AFTER;
}

export function cursorAfter(cursor: Cursor, { startedAt, endedAt, lastId }: Polled): Cursor {
  let { id } = cursor;
  if (cursor.state === "proposed") {
    // After the clock was set back, the wait starts again.
    if (!isRipe(cursor, startedAt)) return { ...cursor, proposedAt: Math.min(cursor.proposedAt, endedAt) };
    id = cursor.candidate;
  }
  return lastId && lastId !== id
    ? { state: "proposed", id, candidate: lastId, proposedAt: endedAt }
    : { state: "settled", id };
}
