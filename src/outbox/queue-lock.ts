import { SECOND } from "../base/time.ts";
import type { Lock } from "../store/lock.ts";
import type { MemberState } from "../store/members.ts";
import { memberState, updateMember } from "../store/members.ts";
import type { Store } from "../store/store.ts";

const HEARTBEAT = SECOND;
/** A holder of the lock that has been silent for this long is suspended. An overlap only makes duplicates. */
const SUSPENDED_AFTER = 4 * SECOND;
/** The lock's name changes each time that a suspended holder is passed over. */
const LOCK_NAMES = 8;

/** The right to publish a member's queue. It passes at once from a holder that has died, and soon from one that is suspended. */
export function lockQueue(store: Store, member: number): (Lock & { isHeld(): boolean }) | undefined {
  const { clock, locks } = store;
  const nameOf = (turn: number): string => `outbox-${member}-${turn % LOCK_NAMES}`;
  const isFresh = ({ publisher_at }: MemberState): boolean =>
    publisher_at !== null && clock.distanceFrom(publisher_at) < SUSPENDED_AFTER;
  const seen = memberState(store, member);
  if (isFresh(seen) && locks.isLocked(nameOf(seen.publisher_turn))) return undefined;
  let turn = 0;
  let lock: Lock | undefined;
  try {
    store.write(() => {
      const state = memberState(store, member);
      turn = state.publisher_turn;
      lock = locks.tryLock(nameOf(turn));
      while (!lock && !isFresh(state) && turn < state.publisher_turn + LOCK_NAMES) lock = locks.tryLock(nameOf(++turn));
      if (lock) updateMember(store, member, { publisher_turn: turn, publisher_at: clock.now() });
    });
  } catch (error) {
    lock?.release();
    throw error;
  }
  if (!lock) return undefined;
  let beatAt = clock.monotonic();
  const isHeld = (): boolean => {
    if (memberState(store, member).publisher_turn !== turn) return false;
    if (clock.monotonic() - beatAt < HEARTBEAT / 2) return true;
    beatAt = clock.monotonic();
    updateMember(store, member, { publisher_at: clock.now() });
    return true;
  };
  // A request may take longer than a holder may be silent.
  const released = new AbortController();
  const beat = async (): Promise<void> => {
    do await clock.sleep(HEARTBEAT, released.signal);
    while (!released.signal.aborted && isHeld());
  };
  beat().catch(() => {});
  return {
    isHeld,
    release(): void {
      released.abort();
      lock?.release();
    },
  };
}
