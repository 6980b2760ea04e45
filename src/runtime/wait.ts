import { BusError } from "../base/error.ts";
import { NEVER } from "../base/job.ts";
import { SECOND } from "../base/time.ts";
import type { Mailbox, World } from "../identity/world.ts";
import type { Ring } from "../output/notice.ts";
import type { Lock } from "../store/lock.ts";
import { WakePolicy } from "../wake/policy.ts";
import { catchUp, confirmMail } from "./catch-up.ts";
import type { Upgrade } from "./run-loop.ts";
import { runLoop } from "./run-loop.ts";

/** A timeout shorter than this could pass before a leader has caught up. */
const TIME_TO_CONNECT = SECOND;
/** The exit is the wake, so a slow server gets little time for the receipts. */
const RECEIPT_TIMEOUT = 300;

export interface WaitOptions {
  stop: AbortController;
  timeout?: number;
  upgrade?: Upgrade;
}

/** Stays until one ring has been handed to `show`. */
export async function waitForMail(
  world: World,
  { stop, timeout, upgrade }: WaitOptions,
  show: (ring: Ring) => Promise<void>,
): Promise<void> {
  const { clock } = world;
  const deadline = clock.monotonic() + (upgrade?.inherited?.state ?? timeout ?? NEVER);
  const timeLeft = (): number => deadline - clock.monotonic();
  let isFresh = !upgrade?.inherited;
  let claim: Lock | undefined;
  let current: Mailbox | undefined;
  let outcome: unknown;
  const end = (how: unknown): void => {
    outcome ??= how;
    stop.abort();
  };
  await runLoop(world, {
    role: "wait",
    signal: stop.signal,
    upgrade,
    state: () => (deadline === NEVER ? undefined : timeLeft()),
    async start(mailbox, slot) {
      current = mailbox;
      claim?.release();
      claim = claimSession(mailbox);
      if (timeLeft() < TIME_TO_CONNECT) await catchUp(mailbox, { initiative: "automatic" });
      const policy = new WakePolicy(mailbox, slot, isFresh ? "all" : undefined);
      isFresh = false;
      const problem = `No mail for ${mailbox.identity.name} came in time.`;
      if (deadline !== NEVER)
        clock.sleep(timeLeft(), stop.signal).then(() => timeLeft() < 5 && end(new BusError("timeout", problem, GO_ON)));
      return {
        async onChange(): Promise<void> {
          const ring = policy.take();
          if (ring) await show(ring).then(() => end("rung"), end);
        },
      };
    },
  });
  claim?.release();
  if (current) await confirmMail(current, RECEIPT_TIMEOUT);
  if (outcome !== "rung") throw outcome ?? new BusError("other", `Stopped by ${stop.signal.reason}.`, GO_ON);
}

const GO_ON = "Run `ntfy-bus wait` again to go on waiting.";

/** The older one stays: ending it would itself wake the agent. */
function claimSession({ store: { locks }, member, session }: Mailbox): Lock | undefined {
  if (!session) return undefined;
  const name = `wait-${member.id}-${session.key}`;
  const lock = locks.tryLock(name);
  if (!lock) throw new BusError("other", "This session already has a `wait` running.", "Leave that one to wake it.");
  return {
    release(): void {
      locks.remove(name);
      lock.release();
    },
  };
}
