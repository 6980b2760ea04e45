import { SECOND } from "../base/time.ts";
import { giveUpLead } from "./buses.ts";
import type { Lock } from "./lock.ts";
import type { Store } from "./store.ts";

/** A long-running command. It is alive while the lock of its slot is held. */
export interface Resident {
  slot: number;
  pid: number;
  member: number;
  role: string;
  session: string | null;
  started_at: number;
  heartbeat_at: number;
}

export const HEARTBEAT_INTERVAL = 15 * SECOND;
/** A process that holds its lock but has been silent this long is suspended. */
const HEARTBEAT_EXPIRY = 40 * SECOND;

/** Releasing the lock is all that leaving takes, so that many can leave at once. The slot's next user tidies up. */
export function addResident(
  store: Store,
  resident: Pick<Resident, "pid" | "member" | "role" | "session">,
): Lock & { slot: number } {
  for (let slot = 1; ; slot++) {
    const lock = store.locks.tryLock(`process-${slot}`);
    if (!lock) continue;
    try {
      store.write(() => {
        const now = store.clock.now();
        giveUpLead(store, slot);
        store.run("DELETE FROM residents WHERE slot = ?", slot);
        store.insert("residents", { slot, ...resident, started_at: now, heartbeat_at: now });
      });
    } catch (error) {
      lock.release();
      throw error;
    }
    return { slot, release: lock.release };
  }
}

export function updateResident(
  store: Store,
  slot: number,
  changes: Partial<Pick<Resident, "role" | "heartbeat_at">>,
): void {
  store.update("residents", { slot }, changes);
}

export function liveResident(store: Store, slot: number | null): Resident | undefined {
  const row = slot ? store.get<Resident>("SELECT * FROM residents WHERE slot = ?", slot) : undefined;
  return row && isAwake(store, row) ? row : undefined;
}

/** Oldest first. */
export function liveResidents(store: Store, member: number): Resident[] {
  return store
    .all<Resident>("SELECT * FROM residents WHERE member = ? ORDER BY started_at, slot", member)
    .filter((row) => isAwake(store, row));
}

export function isSlotHeld(store: Store, slot: number): boolean {
  return store.locks.isLocked(`process-${slot}`);
}

function isAwake(store: Store, row: Resident): boolean {
  return store.clock.distanceFrom(row.heartbeat_at) < HEARTBEAT_EXPIRY && isSlotHeld(store, row.slot);
}
