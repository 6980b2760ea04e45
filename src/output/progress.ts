import { isTerminal } from "./print.ts";
import { duration } from "./words.ts";

const QUIET_START = 300;

/** One line on stderr that rewrites itself, on a terminal only, and only for work that takes a while. */
export class ProgressLine {
  private first: { at: number; done: number } | undefined;
  private isShown = false;

  constructor(private readonly describe: (done: number, total: number) => string) {}

  show(done: number, total: number): void {
    this.first ??= { at: performance.now(), done };
    const elapsed = performance.now() - this.first.at;
    if (elapsed < QUIET_START || !isTerminal(2) || (done === total && !this.isShown)) return;
    const left = (elapsed / Math.max(done - this.first.done, 1)) * (total - done);
    this.isShown = true;
    // The cursor goes back to the start, so that whatever is printed next takes the line's place.
    process.stderr.write(
      done < total ? `\x1b[K${this.describe(done, total)}, about ${duration(left)} left\r` : "\x1b[K",
    );
  }
}
