import { SECOND } from "../base/time.ts";
import { leadershipOf } from "../identity/leader.ts";
import type { Mailbox, World } from "../identity/world.ts";
import type { Ring } from "../output/notice.ts";
import { WakePolicy } from "../wake/policy.ts";
import type { RunOptions } from "./run-loop.ts";
import { runLoop } from "./run-loop.ts";

/** A way to wake one session, for as long as it lasts. */
export interface Waker {
  /** Whether a ring would be heard now. */
  isReady?(): boolean;
  ring(ring: Ring): Promise<void>;
}

export interface FollowOptions extends Pick<RunOptions, "role" | "signal" | "selection" | "onError" | "upgrade"> {
  /** Called anew whenever the config has changed. */
  connect(mailbox: Mailbox, slot: number): Waker;
}

/** The first ring waits this long for the leader to catch up, so that a backlog is one wake. */
const CATCH_UP_TIME = 3 * SECOND;

/** Rings for mail until the signal aborts. No error ends it, and it waits for a config if there is none. */
export function follow(world: World, { connect, ...options }: FollowOptions): Promise<void> {
  return runLoop(world, {
    ...options,
    waitsOutErrors: true,
    start(mailbox, slot) {
      const waker = connect(mailbox, slot);
      const policy = new WakePolicy(mailbox, slot, "others");
      let catchUpBy = world.clock.monotonic() + CATCH_UP_TIME;
      return {
        async onChange(): Promise<void> {
          if (waker.isReady?.() === false) return;
          if (world.clock.monotonic() < catchUpBy && !leadershipOf(mailbox.bus).isHealthy) return;
          catchUpBy = 0;
          const ring = policy.take();
          if (ring) await waker.ring(ring);
        },
      };
    },
  });
}
