import { BusError, explain, toBusError } from "../base/error.ts";
import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import { LONGEST_RETRY_DELAY } from "../base/retry.ts";
import { SECOND } from "../base/time.ts";
import type { Selection } from "../config/identity.ts";
import { claimLead, leadershipOf } from "../identity/leader.ts";
import type { Mailbox, World } from "../identity/world.ts";
import { getBus, giveUpLead, setLink } from "../store/buses.ts";
import { addResident, HEARTBEAT_INTERVAL, isSlotHeld, liveResidents, updateResident } from "../store/residents.ts";
import type { LinkListener } from "../sync/receiver.ts";
import { MAIL_POLL } from "../sync/receiver.ts";
import { REQUEST_TIMEOUT } from "../transport/transport.ts";
import { BusJobs } from "./jobs.ts";
import { openMailbox, watchForChange } from "./mailbox.ts";
import { Scheduler } from "./scheduler.ts";

/** What a long-running command does with a mailbox. It is made anew whenever the config has changed. */
export interface Task {
  /** Called at the start, when the store has changed, and every two seconds. Never twice at once. */
  onChange?(): Promise<void> | void;
  /** Its own jobs, which it runs whether or not it leads. */
  jobs?: Job[];
  stop?(): Promise<void>;
}

/** Lets a process become a binary that has been installed in place of its own. */
export interface Upgrade {
  isReady(): boolean;
  /** Does not return. `state` is for the new binary, which finds it in `inherited`. */
  handOver(state: number | undefined): void;
  /** Present in a process that has been handed over to. */
  inherited?: { state: number | undefined };
}

export interface RunOptions {
  role: string;
  signal: AbortSignal;
  start(mailbox: Mailbox, slot: number): Task | Promise<Task>;
  selection?: Selection;
  /** Wait for a usable config or server, where others would end with the error. */
  waitsOutErrors?: boolean;
  onError?(error: BusError): void;
  upgrade?: Upgrade;
  /** What an upgraded binary must know to go on. */
  state?(): number | undefined;
}

const TICK = 2 * SECOND;
/** Short enough that a dead leader is replaced within a second. */
const LEADER_CHECK = 850;
/** A tick that comes this late shows that the machine has slept, or that its clock has jumped. */
const ASLEEP_AFTER = 8 * SECOND;

/** Stays on the bus until the signal aborts, offering to lead, and following config changes and upgrades. */
export async function runLoop(world: World, options: RunOptions): Promise<void> {
  const { signal, upgrade } = options;
  let mayFail = !options.waitsOutErrors;
  const toldAt = new Map<string, number>();
  // A fault that goes on is told once, whichever jobs it stops.
  const tell = (error: BusError): void => {
    const now = world.clock.monotonic();
    const isNews = now - (toldAt.get(explain(error)) ?? -NEVER) > 2 * LONGEST_RETRY_DELAY;
    toldAt.set(explain(error), now);
    if (isNews) (options.onError ?? (() => world.log.warn(explain(error))))(error);
  };
  while (!signal.aborted) {
    let run: Run | undefined;
    try {
      run = new Run(await openMailbox(world, options.selection), options, tell, mayFail);
      await run.untilChanged();
    } catch (error) {
      if (mayFail && !run?.hasBeenHealthy) throw error;
      if (!signal.aborted) tell(toBusError(error));
      await world.clock.sleep(TICK, signal);
    }
    mayFail = false;
    if (!signal.aborted && upgrade?.isReady()) upgrade.handOver(options.state?.());
  }
}

/** The time on one config and one binary. */
class Run {
  hasBeenHealthy = false;
  private readonly ended = new AbortController();
  private leading: Scheduler | undefined;
  private leaderCheck: { slot: number | null; at: number; cancel(): void } | undefined;
  private isChanged = false;
  private resume = (): void => {};

  constructor(
    private readonly mailbox: Mailbox,
    private readonly options: RunOptions,
    private readonly tell: (error: BusError) => void,
    private readonly mayFail: boolean,
  ) {}

  async untilChanged(): Promise<void> {
    const { world, store, bus, member, session } = this.mailbox;
    const { clock } = store;
    const signal = AbortSignal.any([this.options.signal, this.ended.signal]);
    signal.addEventListener("abort", this.notify);
    const hasConfigChanged = watchForChange(this.mailbox);
    const resident = addResident(store, {
      pid: world.machine.pid,
      member: member.id,
      role: this.options.role,
      session: session?.key ?? null,
    });
    const unwatch = this.watchStore();
    let task: Task | undefined;
    let own: Scheduler | undefined;
    try {
      task = await this.options.start(this.mailbox, resident.slot);
      const jobs = [...world.bridges.jobs(this.mailbox), ...(task.jobs ?? [])];
      own = new Scheduler(bus, () => jobs, this.tell);
      for (
        let tick = { at: clock.monotonic(), now: clock.now() }, heartbeatAt = tick.now;
        !signal.aborted;
        await this.nextChange(tick.at + TICK)
      ) {
        // First, since after a jump of the clock this process would seem suspended even to itself.
        if (clock.distanceFrom(heartbeatAt) >= HEARTBEAT_INTERVAL) {
          heartbeatAt = clock.now();
          updateResident(store, resident.slot, { heartbeat_at: heartbeatAt });
        }
        await task.onChange?.();
        if (signal.aborted) break;
        await this.offerToLead(resident.slot);
        own.tick();
        if (clock.monotonic() - tick.at < TICK) continue;
        if (Math.max(clock.monotonic() - tick.at, clock.distanceFrom(tick.now)) > ASLEEP_AFTER) this.leading?.restart();
        tick = { at: clock.monotonic(), now: clock.now() };
        if (this.options.upgrade?.isReady() || hasConfigChanged()) break;
      }
      if (this.ended.signal.aborted) throw this.ended.signal.reason;
    } finally {
      unwatch();
      this.leaderCheck?.cancel();
      await Promise.all([this.leading?.stop(), own?.stop()]);
      await task?.stop?.();
      try {
        if (this.leading) giveUpLead(store, resident.slot);
      } finally {
        resident.release();
      }
      // Every process of the host hears this, so it is sent only if one of them has something to take over.
      if (this.leading || liveResidents(store, member.id).length > 0) store.announce();
    }
  }

  private async offerToLead(slot: number): Promise<void> {
    const { store, bus } = this.mailbox;
    const { clock } = store;
    const { leader, link } = getBus(store, bus.id);
    this.hasBeenHealthy ||=
      leader !== null && (link === "live" || link === "polling") && (leader === slot || leadershipOf(bus).isHealthy);
    // On a busy host, looking at the same leader after each message would be most of an idle waiter's work.
    const isFresh =
      !this.leading && leader === this.leaderCheck?.slot && clock.monotonic() - this.leaderCheck.at < LEADER_CHECK / 2;
    if (leader !== slot && !isFresh) {
      await this.leading?.stop();
      this.leading = claimLead(bus, slot) ? this.lead(slot) : undefined;
      this.leaderCheck?.cancel();
      this.leaderCheck = this.leading
        ? undefined
        : { slot: leader, at: clock.monotonic(), cancel: this.watchLeader(leader) };
    }
    this.leading?.tick();
  }

  private lead(slot: number): Scheduler {
    const { store, bus } = this.mailbox;
    const listener: LinkListener = {
      onLink: (link, error) => setLink(store, bus.id, slot, link, error ? explain(error) : null),
      onConnected: () => scheduler.retryNow(jobs.receiver.jobs.stream),
    };
    const jobs = new BusJobs(bus, { initiative: "automatic", timeout: REQUEST_TIMEOUT, listener });
    const scheduler = new Scheduler(
      bus,
      () => jobs.all(),
      (error, job) => {
        // A refusal at the very start is a mistake in the set-up, and whoever typed the command should hear of it.
        const isFatal =
          job.name === MAIL_POLL && this.mayFail && !this.hasBeenHealthy && (error.isFinal || error.code === "config");
        if (isFatal) this.ended.abort(error);
        else this.tell(error);
      },
    );
    return scheduler;
  }

  /** A leader that is killed sends no signal. Gives a function that ends the watch. */
  private watchLeader(slot: number | null): () => void {
    const { store } = this.mailbox;
    const ended = new AbortController();
    const watch = async (): Promise<void> => {
      do await store.clock.sleep(LEADER_CHECK, ended.signal);
      while (!ended.signal.aborted && slot !== null && isSlotHeld(store, slot));
      if (!ended.signal.aborted) this.notify();
    };
    watch().catch(this.notify);
    return () => ended.abort();
  }

  private watchStore(): () => void {
    try {
      return this.mailbox.store.onChange(this.notify);
    } catch (error) {
      const { message, next } = toBusError(error);
      this.tell(
        new BusError("other", `Cannot watch the store, so mail is noticed within two seconds. ${message}`, next),
      );
      return () => {};
    }
  }

  private readonly notify = (): void => {
    this.isChanged = true;
    this.resume();
  };

  private async nextChange(deadline: number): Promise<void> {
    const { clock } = this.mailbox.store;
    if (!this.isChanged) {
      const cancel = clock.after(Math.ceil(deadline - clock.monotonic()) + 1, this.notify);
      await new Promise<void>((resolve) => {
        this.resume = resolve;
      });
      cancel();
    }
    this.isChanged = false;
  }
}
