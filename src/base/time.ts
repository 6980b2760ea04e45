export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Sleeps, but returns at once when the signal aborts. */
export function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const finish = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    // A longer delay overflows the timer, which would then fire at once.
    const timer = setTimeout(finish, Math.min(Math.max(milliseconds, 0), 2 ** 31 - 1));
    signal?.addEventListener("abort", finish);
  });
}

const BACKOFF = [50, 200, 500, SECOND, 2 * SECOND, 4 * SECOND];

export function backoff(failures: number): number {
  return (BACKOFF[Math.min(failures, BACKOFF.length - 1)] ?? 0) * (0.75 + Math.random() / 2);
}

export function isoSeconds(milliseconds: number): string {
  return `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
}
