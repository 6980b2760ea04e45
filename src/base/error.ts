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
  /** An answer that is not ntfy's. */
  foreign: 5,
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
    return hasCode(this, "unauthorized", "denied", "refused", "foreign");
  }
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes(codeOf(error));
}

export function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code);
}

const PERMISSIONS = "Check the owner and the permissions of that path and of its folders.";
const MOVE_AWAY = "Move what is in the way, then try again.";

/** By the system's error code: what it means, and what to do. */
const SYSTEM_ERRORS: Record<string, [cause: string, next: string]> = {
  EACCES: ["permission denied", PERMISSIONS],
  EPERM: ["the operation is not permitted", PERMISSIONS],
  EROFS: ["the file system is read-only", "Make it writable, or configure another path."],
  ENOSPC: ["the disk is full", "Free some disk space, then try again."],
  EDQUOT: ["the disk quota is used up", "Free some disk space, then try again."],
  ENOENT: ["it does not exist", "Restore it, or correct the setting that names it."],
  EISDIR: ["it is a folder, not a file", MOVE_AWAY],
  ENOTDIR: ["a part of the path is not a folder", MOVE_AWAY],
  EEXIST: ["something else is there already", MOVE_AWAY],
  ELOOP: ["its links form a loop", "Correct or remove the link."],
  ENOEXEC: ["it is not a program", "If it is a script, start it with a #! line."],
  ENXIO: ["it is a pipe or a socket, not a file", MOVE_AWAY],
  EBUSY: ["it is a mount point, or in use", "Unmount it, then try again."],
  ENAMETOOLONG: ["the path is too long", "Configure a shorter one."],
  EMFILE: ["too many files are open", "Raise the limit with `ulimit -n`."],
};

/** `path` is the file that the work was on, for an error that does not name it. */
export function toBusError(error: unknown, path?: string): BusError {
  if (error instanceof BusError) return error;
  const message = error instanceof Error ? error.message : String(error);
  const place = path ?? (error as { path?: unknown } | undefined)?.path;
  const [cause, next] = SYSTEM_ERRORS[codeOf(error)] ?? [message, "Run `ntfy-bus doctor`."];
  return new BusError("other", place ? `Cannot use ${place}: ${cause}.` : `${message.replace(/\.$/, "")}.`, next);
}

export function explain(error: unknown): string {
  const { message, next } = toBusError(error);
  return `${message} ${next}`;
}
