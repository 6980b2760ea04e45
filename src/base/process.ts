import { hasCode } from "./error.ts";
import { nodeFs } from "./files.ts";

export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // A process that was killed answers until its parent collects it.
    return process.platform !== "linux" || !/\) Z /.test(nodeFs().readFileSync(`/proc/${pid}/stat`, "latin1"));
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
