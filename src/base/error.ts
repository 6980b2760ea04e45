const EXIT_STATUS = {
  other: 1,
  unreachable: 1,
  throttled: 1,
  parked: 1,
  usage: 2,
  config: 3,
  timeout: 4,
  unauthorized: 5,
  denied: 5,
  refused: 5,
  queued: 6,
} as const;

export type ErrorCode = keyof typeof EXIT_STATUS;

/** Every failure that we expect: what went wrong, and the next thing to do. */
export class BusError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly next: string,
  ) {
    super(message);
  }

  get exitStatus(): number {
    return EXIT_STATUS[this.code];
  }

  /** The server will give the same answer however often it is asked. */
  get isFinal(): boolean {
    return this.exitStatus === EXIT_STATUS.refused;
  }
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes(codeOf(error));
}

export function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code);
}

export function toBusError(error: unknown): BusError {
  if (error instanceof BusError) return error;
  const message = error instanceof Error ? error.message : String(error);
  const isFull = hasCode(error, "ENOSPC", "SQLITE_FULL");
  return new BusError("other", message, isFull ? "Free some disk space, then try again." : "Run `ntfy-bus doctor`.");
}

export function explain(error: unknown): string {
  const { message, next } = toBusError(error);
  return `${message} ${next}`;
}
