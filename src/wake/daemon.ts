import { BusError } from "../base/error.ts";
import { configuredPath, type Identity } from "../config/identity.ts";
import { exportJsonl } from "../mail/capture/jsonl-export.ts";
import { reside } from "../mail/capture/resident.ts";
import { Notifier } from "./notifier.ts";
import { claimPidfile } from "./pidfile.ts";

/** `capture`, plus the wake log, seen ids, pidfile and notify hook. */
export function runDaemon(signal: AbortSignal): Promise<void> {
  return reside({
    role: "daemon",
    signal,
    carry: () => undefined,
    async start(mailbox) {
      const { pidfile, ...ledgers } = statePaths(mailbox.identity);
      const claim = await claimPidfile(mailbox, pidfile);
      const notifier = new Notifier(mailbox, ledgers);
      return {
        async look(): Promise<void> {
          notifier.start();
          await exportJsonl(mailbox);
        },
        async stop(): Promise<void> {
          await notifier.stop();
          claim.release();
        },
      };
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
  const next = `\`ntfy-bus setup${identity.source === "repo" ? " --repo" : ""}\` adds what is missing.`;
  throw new BusError("config", `${identity.configPath} has no ${missing.join(", ")}.`, next);
}
