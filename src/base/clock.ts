import { SECOND } from "./time.ts";

/** What a clock is made of. A simulation gives its own. */
export interface Timers {
  /** The time of day, which may jump. It is for what is stored and shown. */
  now(): number;
  /** Never jumps, but means nothing to another process. It is for intervals. */
  monotonic(): number;
  /** Gives a function that cancels the timer. */
  after(milliseconds: number, callback: () => void): () => void;
}

/** A longer delay overflows a timer, which would then fire at once. */
const LONGEST_TIMER = 2 ** 31 - 1;
/** Another process may have read the time of day a moment after we did. */
const SLACK = 2 * SECOND;
const LONGEST_STRETCH = 20;

export class Clock implements Timers {
  constructor(private readonly timers: Timers) {}

  now(): number {
    return this.timers.now();
  }

  monotonic(): number {
    return this.timers.monotonic();
  }

  after(milliseconds: number, callback: () => void): () => void {
    return this.timers.after(Math.min(Math.max(milliseconds, 0), LONGEST_TIMER), callback);
  }

  /** Returns at once when the signal aborts. */
  sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      const finish = (): void => {
        cancel();
        signal?.removeEventListener("abort", finish);
        resolve();
      };
      const cancel = this.after(milliseconds, finish);
      signal?.addEventListener("abort", finish);
    });
  }

  /** Gives the items one by one, and lets timers and sockets have their turn if the work on them takes long. */
  async *withPauses<Item>(items: Item[]): AsyncGenerator<Item> {
    let pausedAt = this.monotonic();
    for (const item of items) {
      if (this.monotonic() - pausedAt > LONGEST_STRETCH) {
        await this.sleep(1);
        pausedAt = this.monotonic();
      }
      yield item;
    }
  }

  /** Runs `work` with a signal that aborts after this long, or when `parent` does. */
  async within<Result>(
    milliseconds: number,
    work: (signal: AbortSignal) => Promise<Result>,
    parent?: AbortSignal,
  ): Promise<Result> {
    const timeout = new AbortController();
    const cancel = this.after(milliseconds, () => timeout.abort());
    return work(parent ? AbortSignal.any([parent, timeout.signal]) : timeout.signal).finally(cancel);
  }

  /** The time until a stored deadline. One that lies further ahead than `longest` shows a clock that was set back, and is due. */
  timeLeft(dueAt: number, longest: number): number {
    const now = this.now();
    return dueAt > this.latest(longest) ? 0 : Math.max(dueAt - now, 0);
  }

  /** The latest that a deadline can be which was set at most `longest` ahead. */
  latest(longest: number): number {
    return this.now() + longest + SLACK;
  }

  /** How far the time of day is from a stored time. A clock that was set back makes that time old, never new for ever. */
  distanceFrom(time: number): number {
    return Math.abs(this.now() - time);
  }
}

export const systemClock = new Clock({
  now: Date.now,
  monotonic: () => performance.now(),
  after(milliseconds, callback) {
    const timer = setTimeout(callback, milliseconds);
    return () => clearTimeout(timer);
  },
});
