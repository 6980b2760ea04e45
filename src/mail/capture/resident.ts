import type { FSWatcher } from "node:fs";
import { type BusError, explain, toBusError } from "../../base/error.ts";
import { pause, SECOND } from "../../base/time.ts";
import type { Selection } from "../../config/identity.ts";
import { warn } from "../../output/print.ts";
import { watchBell } from "../../store/bell.ts";
import { getBus, vacateCapture } from "../../store/buses.ts";
import {
  BEAT_INTERVAL,
  beat,
  isSlotHeld,
  liveProcesses,
  type Presence,
  registerProcess,
} from "../../store/processes.ts";
import { type Mailbox, openMailbox, watchForChange } from "../mailbox.ts";
import { settlePublishes } from "../sending/drain.ts";
import { Capture, claimCapture } from "./capture.ts";
import { hasJsonlChanged } from "./refresh.ts";
import { handOver, isUpgraded } from "./upgrade.ts";

/** What a long-running command does with a mailbox. It is made anew whenever the config has changed. */
export interface Task {
  /** Called at the start, when the store has changed, and every two seconds. Never twice at once. */
  look(): Promise<void> | void;
  stop?(): Promise<void>;
}

export interface Residence {
  role: string;
  signal: AbortSignal;
  start(mailbox: Mailbox, slot: number): Task | Promise<Task>;
  selection?: Selection;
  /** Wait for a usable config or server, where others would end with the error. */
  isPatient?: boolean;
  onError?(error: BusError): void;
  /** Present on a command that hands over to an upgraded binary. Gives what the new one must know. */
  carry?(): number | undefined;
}

const TICK = 2 * SECOND;
/** Short enough that a dead capture is replaced within a second. */
const HOLDER_CHECK = 850;
const ASLEEP_AFTER = 8 * SECOND;
const RETRY_INTERVAL = 2 * SECOND;

/** Stays on the bus until the signal aborts, offering to capture, and following config changes and upgrades. */
export async function reside(residence: Residence): Promise<void> {
  const { signal, carry } = residence;
  let mayFail = !residence.isPatient;
  let lastProblem = "";
  const tell = (error: BusError): void => {
    if (explain(error) !== lastProblem) (residence.onError ?? (() => warn(explain(error))))(error);
    lastProblem = explain(error);
  };
  while (!signal.aborted) {
    let stay: Stay | undefined;
    try {
      stay = new Stay(await openMailbox(residence.selection), residence, tell, mayFail);
      await stay.run();
    } catch (error) {
      if (mayFail && !stay?.hasBeenHealthy) throw error;
      if (!signal.aborted) tell(toBusError(error));
      await pause(RETRY_INTERVAL, signal);
    }
    mayFail = false;
    if (carry && !signal.aborted && (stay?.isUpgraded || isUpgraded())) handOver(carry());
  }
}

/** The time on one config and one binary. */
class Stay {
  hasBeenHealthy = false;
  isUpgraded = false;
  private readonly ended = new AbortController();
  private capture: Capture | undefined;
  private holderCheck: Timer | undefined;
  private seenHolder: { slot?: number | null; at: number } = { at: 0 };
  private isDirty = false;
  private wake = (): void => {};
  private failure: BusError | undefined;

  constructor(
    private readonly mailbox: Mailbox,
    private readonly residence: Residence,
    private readonly tell: (error: BusError) => void,
    private readonly mayFail: boolean,
  ) {}

  async run(): Promise<void> {
    const { store, member, session } = this.mailbox;
    const signal = AbortSignal.any([this.residence.signal, this.ended.signal]);
    signal.addEventListener("abort", () => this.nudge());
    const hasChanged = watchForChange(this.mailbox);
    const watcher = this.listenToBell();
    const ticker = setInterval(() => this.nudge(), TICK);
    let presence: Presence | undefined;
    let task: Task | undefined;
    try {
      presence = registerProcess(store, member.id, this.residence.role, session?.key ?? null);
      task = await this.residence.start(this.mailbox, presence.slot);
      for (let tickedAt = 0, beatAt = Date.now(); !signal.aborted; await this.nextNudge()) {
        await task.look();
        if (signal.aborted) break;
        this.offerToCapture(presence.slot);
        const now = Date.now();
        if (Math.abs(now - tickedAt) < TICK / 4) continue;
        if (tickedAt > 0 && now - tickedAt > ASLEEP_AFTER) this.capture?.wakeUp();
        tickedAt = now;
        if (Math.abs(now - beatAt) >= BEAT_INTERVAL) {
          beatAt = now;
          beat(store, presence.slot);
        }
        this.isUpgraded = this.residence.carry !== undefined && isUpgraded();
        if (this.isUpgraded || hasChanged()) break;
        if (hasJsonlChanged(this.mailbox)) await (await import("./jsonl-import.ts")).importJsonl(this.mailbox);
      }
      if (this.failure) throw this.failure;
    } finally {
      clearInterval(ticker);
      clearInterval(this.holderCheck);
      watcher?.close();
      this.capture?.stop();
      await task?.stop?.();
      await settlePublishes();
      try {
        if (presence && this.capture) vacateCapture(store, presence.slot);
      } finally {
        presence?.release();
      }
      // Every process of the host hears the bell, so it rings only if one of them has something to take over.
      if (this.capture || liveProcesses(store, member.id).length > 0) await store.ringBell();
    }
  }

  private offerToCapture(slot: number): void {
    const { store, bus } = this.mailbox;
    const row = getBus(store, bus.id);
    if (row.link === "live" || row.link === "polling") this.hasBeenHealthy = true;
    // On a busy host, looking at the same holder after each message would be most of an idle waiter's work.
    const isFresh =
      !this.capture && row.holder === this.seenHolder.slot && Date.now() - this.seenHolder.at < HOLDER_CHECK / 2;
    if (row.holder !== slot && !isFresh) {
      this.seenHolder = { slot: row.holder, at: Date.now() };
      this.capture?.stop();
      const listener = { onNews: () => this.nudge(), onError: (error: BusError) => this.onCaptureError(error) };
      this.capture = claimCapture(this.mailbox, slot) ? new Capture(this.mailbox, slot, listener) : undefined;
      clearInterval(this.holderCheck);
      const check = (): unknown => isSlotHeld(store, row.holder ?? 0) || this.nudge();
      if (!this.capture) this.holderCheck = setInterval(check, HOLDER_CHECK);
    }
    this.capture?.tick();
  }

  /** A refusal at the very start is a mistake in the set-up, and whoever typed the command should hear of it. */
  private onCaptureError(error: BusError): void {
    if (!this.mayFail || this.hasBeenHealthy || !(error.isFinal || error.code === "config"))
      return void this.tell(error);
    this.failure = error;
    this.ended.abort();
  }

  private listenToBell(): FSWatcher | undefined {
    try {
      return watchBell(this.mailbox.store.dir, () => this.nudge());
    } catch (error) {
      this.tell(toBusError(new Error(`Cannot watch the store, so mail is noticed within two seconds: ${error}.`)));
      return undefined;
    }
  }

  private nudge(): void {
    this.isDirty = true;
    this.wake();
  }

  private async nextNudge(): Promise<void> {
    if (!this.isDirty) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    this.isDirty = false;
  }
}
