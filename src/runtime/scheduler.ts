import { BusError, explain, toBusError } from "../base/error.ts";
import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import { retryDelay } from "../base/retry.ts";
import { SECOND } from "../base/time.ts";
import type { Bus } from "../identity/world.ts";
import { clearJobFailure, recordJobFailure } from "../store/buses.ts";

export type OnJobError = (error: BusError, job: Job) => void;

/** How long a stopped scheduler waits for a publish whose answer is on its way. Without that, it would be made again. */
const STOP_TIMEOUT = SECOND;
/** Sooner than this, a job gets a timer of its own. A later one is found by the run loop's next tick. */
const TIMER_HORIZON = 2 * SECOND;

/** Runs each job whenever it is due, until it is stopped. A job that fails stops no other. */
export class Scheduler {
  private readonly running = new Map<string, { done: Promise<void>; abort: AbortController }>();
  /** By job: how often it has failed in a row, and when it may run again. */
  private readonly waits = new Map<string, { failures: number; until: number }>();
  private cancelTimer = (): void => {};
  private isStopped = false;

  constructor(
    private readonly bus: Bus,
    private readonly jobs: () => Job[],
    private readonly onError: OnJobError,
  ) {}

  /** Starts whatever is due and not yet running, and returns at once. */
  tick(): void {
    const { clock } = this.bus.store;
    this.cancelTimer();
    if (this.isStopped) return;
    let next = NEVER;
    for (const job of this.jobs().filter(({ name }) => !this.running.has(name))) {
      const held = (this.waits.get(job.name)?.until ?? 0) - clock.monotonic();
      const wait = held > 0 ? held : dueInOrNow(job);
      if (wait <= 0) this.start(job);
      else next = Math.min(next, wait);
    }
    if (next <= TIMER_HORIZON) this.tickAfter(Math.ceil(next));
  }

  /** Whatever waits after a failure is tried at once. */
  retryNow(except?: Job): void {
    for (const name of this.waits.keys()) if (name !== except?.name) this.waits.delete(name);
    this.tickAfter(0);
  }

  /** After the machine has slept, its connections are dead and do not know it. */
  restart(): void {
    for (const { abort } of this.running.values()) abort.abort();
    this.retryNow();
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    this.restart();
    this.cancelTimer();
    const { clock } = this.bus.store;
    const done = Promise.all([...this.running.values()].map((job) => job.done));
    const finished = new AbortController();
    await Promise.race([done, clock.sleep(STOP_TIMEOUT, finished.signal)]);
    finished.abort();
  }

  private start(job: Job): void {
    const { world } = this.bus;
    const abort = new AbortController();
    const done = runJob(this.bus, job, abort.signal).then((outcome) => {
      this.running.delete(job.name);
      const failures = this.waits.get(job.name)?.failures ?? 0;
      const now = world.clock.monotonic();
      if (abort.signal.aborted || outcome === undefined) this.waits.delete(job.name);
      else if (typeof outcome === "number") this.waits.set(job.name, { failures: 0, until: now + outcome });
      else {
        this.waits.set(job.name, {
          failures: failures + 1,
          until: now + retryDelay(outcome.code, failures, world.random()),
        });
        if (!job.isQuiet) this.onError(outcome, job);
      }
      this.tickAfter(0);
    });
    this.running.set(job.name, { done, abort });
  }

  private tickAfter(delay: number): void {
    this.cancelTimer();
    this.cancelTimer = this.bus.store.clock.after(delay, () => {
      try {
        this.tick();
      } catch {
        // The run loop's own tick meets the same fault, and reports it.
      }
    });
  }
}

/**
 * Runs a job for a one-shot command: for as long as it is due, and through waits that are shorter than `timeout` in
 * all since it last succeeded. Gives its last failure.
 */
export async function finishJob(
  bus: Bus,
  job: Job,
  timeout: number,
  signal: AbortSignal,
): Promise<BusError | undefined> {
  const { clock } = bus.store;
  let failure: BusError | undefined;
  for (let failures = 0, waited = 0, wait = 0; !signal.aborted; ) {
    wait = Math.max(wait, dueInOrNow(job));
    if (waited + wait > timeout) break;
    if (wait > 0) await clock.sleep(wait, signal);
    if (signal.aborted || dueInOrNow(job) > timeout) break;
    const outcome = await runJob(bus, job, signal);
    failure = outcome instanceof BusError ? outcome : undefined;
    [waited, failures] = failure ? [waited + wait, failures + 1] : [0, 0];
    wait = failure ? retryDelay(failure.code, failures - 1, bus.world.random()) : Number(outcome ?? 0);
  }
  return failure;
}

/** Gives the job's failure, which `status` then shows, or how long it wants to wait. */
async function runJob(
  { world, store, id }: Bus,
  job: Job,
  signal: AbortSignal,
): Promise<BusError | number | undefined> {
  const outcome = await Promise.try(() => job.run(signal)).then(
    (wait) => (typeof wait === "number" ? wait : undefined),
    (error) => toBusError(error),
  );
  const failure = outcome instanceof BusError ? outcome : undefined;
  if (failure) world.log.debug(`${job.name} failed. ${explain(failure)}`);
  try {
    if (!failure) clearJobFailure(store, id, job.name);
    else if (!job.isQuiet && !signal.aborted) recordJobFailure(store, id, job.name, explain(failure));
  } catch {
    // The store is what has failed.
  }
  return outcome;
}

/** A job that cannot say when it is due is run, so that its fault is reported like any other. */
function dueInOrNow(job: Job): number {
  try {
    return job.dueIn();
  } catch {
    return 0;
  }
}
