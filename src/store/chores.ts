import { HOUR } from "../base/time.ts";
import { OWES_RECEIPT } from "./receipts.ts";
import type { Store } from "./store.ts";

export const PRUNE_JOB = "prune";
export const PRUNE_INTERVAL = HOUR;

/** One cheap question in place of several: is there anything to send, fetch, join, confirm, answer or prune? */
export function hasChores(store: Store, bus: number): boolean {
  const sql = `SELECT 1 WHERE EXISTS (SELECT 1 FROM outbox WHERE state IN ('queued', 'resending'))
    OR EXISTS (SELECT 1 FROM deferred WHERE bus = ?1 AND due_at <= ?2)
    OR EXISTS (SELECT 1 FROM fragments WHERE bus = ?1 AND NOT shown)
    OR EXISTS (SELECT 1 FROM members WHERE bus = ?1 AND ${OWES_RECEIPT})
    OR EXISTS (SELECT 1 FROM state WHERE key = 'server:' || ?1 AND value ->> 'pingedAt')
    OR NOT EXISTS (SELECT 1 FROM state WHERE key = 'mark:${PRUNE_JOB}' AND abs(?2 - value) < ${PRUNE_INTERVAL})`;
  return store.get(sql, bus, Date.now()) !== undefined;
}
