import { BusError, explain, hasCode, toBusError } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import { configuredPath, type Identity, projectDir, setupCommand } from "../config/identity.ts";
import type { World } from "../identity/world.ts";
import type { RunOptions, Upgrade } from "../runtime/run-loop.ts";
import { runLoop } from "../runtime/run-loop.ts";
import { jsonlExportJob } from "./jsonl-export.ts";
import { Notifier } from "./notifier.ts";
import { claimPidfile } from "./pidfile.ts";

const RETRY_INTERVAL = 5 * SECOND;

/** `capture`, plus the wake log, seen ids, pidfile and notify hook. It ends when its repo is deleted. */
export async function runDaemon(world: World, stop: AbortController, upgrade: Upgrade): Promise<void> {
  let lastProblem = "";
  const onError = (error: BusError): void => {
    if (explain(error) !== lastProblem) world.log.warn(explain(error));
    lastProblem = explain(error);
    try {
      projectDir();
    } catch (gone) {
      stop.abort(gone);
    }
  };
  while (!stop.signal.aborted) {
    await serve(world, { signal: stop.signal, onError, upgrade }).catch((error) => {
      // A service waits for its config to be mended. If it ended, it would only be started again.
      if (!process.env.NTFY_BUS_SERVICE || !(hasCode(error, "config") || toBusError(error).isFinal)) throw error;
      onError(error);
      return world.clock.sleep(RETRY_INTERVAL, stop.signal);
    });
  }
  if (stop.signal.reason instanceof BusError) throw stop.signal.reason;
}

function serve(world: World, options: Pick<RunOptions, "signal" | "onError" | "upgrade">): Promise<void> {
  return runLoop(world, {
    ...options,
    role: "daemon",
    start(mailbox) {
      const { pidfile, ...ledgers } = statePaths(mailbox.identity);
      const claim = claimPidfile(mailbox, pidfile);
      const notifier = new Notifier(mailbox, ledgers);
      return { jobs: [notifier, jsonlExportJob(mailbox)], stop: () => notifier.finished.then(claim.release) };
    },
  });
}

/** These have no defaults, since other programs read them. */
function statePaths(identity: Identity): { pidfile: string; wakeLog: string; seenIds: string } {
  const { inbox_jsonl, waker } = identity.config;
  const keys = {
    inbox_jsonl,
    "waker.pidfile": waker.pidfile,
    "waker.wakelog": waker.wakelog,
    "waker.seen_ids": waker.seen_ids,
  };
  const [, pidfile, wakeLog, seenIds] = Object.values(keys).map((value) => configuredPath(identity, value));
  if (inbox_jsonl && pidfile && wakeLog && seenIds) return { pidfile, wakeLog, seenIds };
  const missing = Object.entries(keys).flatMap(([key, value]) => (value ? [] : [key]));
  const next = `Run \`${setupCommand(identity)}\` in ${identity.root}, which adds what is missing.`;
  throw new BusError("config", `${identity.configPath} has no ${missing.join(", ")}.`, next);
}
