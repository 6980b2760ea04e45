import { duration } from "./words.ts";

const QUIET_START = 300;

/** One line on stderr that rewrites itself, on a terminal only, and only for work that takes a while. */
export class Progress {
  private first: { at: number; done: number } | undefined;
  private isShown = false;

  show(done: number, total: number): void {
    this.first ??= { at: Date.now(), done };
    const elapsed = Date.now() - this.first.at;
    if (elapsed < QUIET_START || !process.stderr.isTTY || (done === total && !this.isShown)) return;
    const left = (elapsed / Math.max(done - this.first.done, 1)) * (total - done);
    this.isShown = true;
    // The cursor goes back to the start, so that whatever is printed next takes the line's place.
    process.stderr.write(
      done < total ? `\x1b[Ksending part ${done} of ${total}, about ${duration(left)} left\r` : "\x1b[K",
    );
  }
}
