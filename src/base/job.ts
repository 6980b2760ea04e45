/** What `dueIn` gives for a job that has nothing to do. */
export const NEVER = Number.POSITIVE_INFINITY;

/** Work that is done in the background: for ever by a long-running command, and once by any other. */
export interface Job {
  /** Unique on its bus, and fit to stand before "failed", as in "Polling for mail". */
  name: string;
  /** How long until it should run, in milliseconds. It is asked after every change, so it must be cheap. */
  dueIn(): number;
  /** May give a number: the time that must pass before the next run. After a failure, the retry policy decides that. */
  run(signal: AbortSignal): Promise<unknown>;
  /** Its failures are ordinary, and are shown in some other way. */
  isQuiet?: boolean;
}
