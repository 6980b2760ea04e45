import { readFileSync } from "node:fs";
import { hasCode } from "./error.ts";
import { readOptional } from "./files.ts";

export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // A process that was killed answers until its parent collects it.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "latin1"));
  } catch (error) {
    return hasCode(error, "EPERM");
  }
}

/** Aborts on Ctrl-C or a request to end, so that a long-running command can let go of what it holds. */
export function untilStopped(): AbortController {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.once(name, () => stop.abort(name));
  return stop;
}

/** Aborts when the process ends, which it may do without a signal to us. */
export function stopWithProcess(stop: AbortController, pid: number | undefined): void {
  // From inside a sandbox the process cannot be seen at all.
  if (pid && isRunning(pid)) setInterval(() => isRunning(pid) || stop.abort("the end of its session"), 1000).unref();
}

/** Empty for a process that is gone. */
export function commandLineOf(pid: number): string {
  if (process.platform === "linux") return readOptional(`/proc/${pid}/cmdline`).replaceAll("\0", " ");
  return Bun.spawnSync(["ps", "-ww", "-o", "args=", "-p", String(pid)]).stdout.toString();
}
