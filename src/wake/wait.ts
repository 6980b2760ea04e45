import { rmSync } from "node:fs";
import { BusError } from "../base/error.ts";
import { stopWithProcess } from "../base/process.ts";
import { pause } from "../base/time.ts";
import { currentSession } from "../config/session.ts";
import { confirmReading, refresh } from "../mail/capture/refresh.ts";
import { reside } from "../mail/capture/resident.ts";
import { inheritedNumber, wasHandedOver } from "../mail/capture/upgrade.ts";
import type { Mailbox } from "../mail/mailbox.ts";
import { type Lock, lockPath, tryLock } from "../store/lock.ts";
import { rehearse } from "./rehearsal.ts";
import { type Ring, Ringer } from "./ringer.ts";

/** A timeout shorter than this could pass before a capture has caught up. */
const TIME_TO_CONNECT = 1000;
const RECEIPT_PATIENCE = 300;

/** Stays until one ring has been handed to `show`. */
export async function waitForMail(
  stop: AbortController,
  timeout: number | undefined,
  show: (ring: Ring) => Promise<void>,
): Promise<void> {
  const deadline = inheritedNumber() ?? (timeout === undefined ? undefined : Date.now() + timeout);
  let isFresh = !wasHandedOver();
  let isRehearsed = false;
  let claim: Lock | undefined;
  let current: Mailbox | undefined;
  let outcome: BusError | "rung" | undefined;
  const end = (how: typeof outcome): void => {
    outcome ??= how;
    stop.abort();
  };
  stopWithProcess(stop, currentSession()?.pid);
  await reside({
    role: "wait",
    signal: stop.signal,
    carry: () => deadline,
    async start(mailbox, slot) {
      current = mailbox;
      claim?.release();
      claim = claimSession(mailbox);
      if (deadline && deadline - Date.now() < TIME_TO_CONNECT) await refresh(mailbox, { initiative: "automatic" });
      const ringer = new Ringer(mailbox, slot, isFresh ? "all" : undefined);
      isFresh = false;
      if (deadline)
        pause(deadline - Date.now(), stop.signal).then(() => Date.now() >= deadline - 5 && end(timedOut(mailbox)));
      return {
        async look(): Promise<void> {
          const ring = ringer.take();
          if (ring) return show(ring).then(() => end("rung"), end);
          if (!isRehearsed) await rehearse(mailbox, slot);
          isRehearsed = true;
        },
      };
    },
  });
  claim?.release();
  // The exit is the wake, so a slow server gets little time.
  if (current) await confirmReading(current, RECEIPT_PATIENCE);
  if (outcome !== "rung")
    throw (
      outcome ??
      new BusError("other", `Stopped by ${stop.signal.reason}.`, "Run `ntfy-bus wait` again to go on waiting.")
    );
}

/** The older one stays: ending it would itself wake the agent. */
function claimSession({ store, member, session }: Mailbox): Lock | undefined {
  if (!session) return undefined;
  const name = `wait-${member.id}-${session.key}`;
  const lock = tryLock(store.dir, name);
  if (!lock) throw new BusError("other", "This session already has a `wait` running.", "Leave that one to wake it.");
  return {
    release(): void {
      rmSync(lockPath(store.dir, name), { force: true });
      lock.release();
    },
  };
}

function timedOut({ identity }: Mailbox): BusError {
  return new BusError(
    "timeout",
    `No mail for ${identity.name} came in time.`,
    "Run `ntfy-bus wait` again to go on waiting.",
  );
}
