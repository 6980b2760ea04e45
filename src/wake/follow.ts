import type { BusError } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import type { Selection } from "../config/identity.ts";
import { captureHealth } from "../mail/capture/health.ts";
import { reside } from "../mail/capture/resident.ts";
import type { Mailbox } from "../mail/mailbox.ts";
import { type Ring, Ringer } from "./ringer.ts";

/** A way to wake one session, for as long as it lasts. */
export interface Bell {
  /** Whether a ring would be heard now. */
  isReady?(): boolean | Promise<boolean>;
  ring(ring: Ring): Promise<void>;
}

export interface Following {
  role: string;
  signal: AbortSignal;
  selection?: Selection;
  /** Called anew whenever the config has changed. */
  connect(mailbox: Mailbox, slot: number): Bell;
  onError(error: BusError): void;
}

/** The first ring waits this long for the capture to catch up, so that a backlog is one wake. */
const CATCH_UP_TIME = 3 * SECOND;

/** Rings for mail until the signal aborts. No error ends it, and it waits for a config if there is none. */
export function follow({ connect, ...residence }: Following): Promise<void> {
  return reside({
    ...residence,
    isPatient: true,
    carry: () => undefined,
    start(mailbox, slot) {
      const bell = connect(mailbox, slot);
      const ringer = new Ringer(mailbox, slot, "orphans");
      let patientUntil = Date.now() + CATCH_UP_TIME;
      return {
        async look(): Promise<void> {
          if ((await bell.isReady?.()) === false) return;
          if (Date.now() < patientUntil && !captureHealth(mailbox.bus).isHealthy) return;
          patientUntil = 0;
          const ring = ringer.take();
          if (ring) await bell.ring(ring);
        },
      };
    },
  });
}
