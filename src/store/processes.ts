import { SECOND } from "../base/time.ts";
import { vacateCapture } from "./buses.ts";
import { isLocked, type Lock, tryLock } from "./lock.ts";
import type { Store } from "./store.ts";

/** A long-running command. It is alive while the lock of its slot is held. */
export interface ProcessRow {
  slot: number;
  pid: number;
  member: number;
  role: string;
  session: string | null;
  started_at: number;
  beat_at: number;
}

export const BEAT_INTERVAL = 15 * SECOND;
/** A process that holds its lock but has been silent this long is suspended. */
const BEAT_EXPIRY = 40 * SECOND;

export interface Presence extends Lock {
  slot: number;
}

/** Releasing the lock is all that leaving takes, so that many can leave at once. The slot's next user tidies up. */
export function registerProcess(store: Store, member: number, role: string, session: string | null): Presence {
  for (let slot = 1; ; slot++) {
    const lock = tryLock(store.dir, `process-${slot}`);
    if (!lock) continue;
    try {
      store.write(() => {
        vacateCapture(store, slot);
        const sql = "INSERT OR REPLACE INTO processes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6)";
        store.run(sql, slot, process.pid, member, role, session, Date.now());
      });
    } catch (error) {
      lock.release();
      throw error;
    }
    return { slot, release: lock.release };
  }
}

export function beat(store: Store, slot: number): void {
  store.run("UPDATE processes SET beat_at = ? WHERE slot = ?", Date.now(), slot);
}

export function setRole(store: Store, slot: number, role: string): void {
  store.run("UPDATE processes SET role = ? WHERE slot = ?", role, slot);
}

export function liveProcess(store: Store, slot: number | null): ProcessRow | undefined {
  const row = slot ? store.get<ProcessRow>("SELECT * FROM processes WHERE slot = ?", slot) : undefined;
  return row && isAwake(store, row) ? row : undefined;
}

/** Oldest first. */
export function liveProcesses(store: Store, member: number): ProcessRow[] {
  return store
    .all<ProcessRow>("SELECT * FROM processes WHERE member = ? ORDER BY started_at, slot", member)
    .filter((row) => isAwake(store, row));
}

export function isSlotHeld(store: Store, slot: number): boolean {
  return isLocked(store.dir, `process-${slot}`);
}

function isAwake(store: Store, row: ProcessRow): boolean {
  return Date.now() - row.beat_at < BEAT_EXPIRY && isSlotHeld(store, row.slot);
}
