import { rmSync } from "node:fs";
import { systemClock } from "../../base/clock.ts";
import { explain } from "../../base/error.ts";
import { stopWithProcess, untilStopped } from "../../base/process.ts";
import { SECOND } from "../../base/time.ts";
import { loadHost } from "../../config/identity.ts";
import { makeSession, pinProject, sessionFile } from "../../config/session.ts";
import { FIXED_NOTICE } from "../../output/instructions.ts";
import { log } from "../../output/log.ts";
import { follow } from "../../runtime/follow.ts";
import type { Locks } from "../../store/lock.ts";
import { kernelLocks } from "../../store/lock.ts";
import { watchBinary } from "../../world/upgrade.ts";
import { systemWorld } from "../../world/world.ts";
import { openThreads } from "./threads.ts";

/** A thread is listed only once it has started, which may be after its MCP servers. */
const LOOKS = [0.1, 0.4, 1, 2, 4, 8].map((seconds) => seconds * SECOND);

/** Wakes one open thread of this folder that has no waker yet, for as long as our MCP server lives. */
export async function wakeCodexThread(): Promise<void> {
  const stop = untilStopped();
  stopWithProcess(stop, process.ppid);
  const locks = kernelLocks(loadHost().stateDir);
  const thread = await claimThread(locks, stop.signal);
  if (!thread) return;
  const session = makeSession("codex", thread);
  pinProject(session, process.cwd());
  const ring = async (): Promise<void> => {
    const command = ["codex", "queue", "--thread", thread, "--message", FIXED_NOTICE];
    const queue = Bun.spawn(command, { stdio: ["ignore", "ignore", "inherit"], timeout: 20 * SECOND });
    if ((await queue.exited) !== 0) log.warn("`codex queue` failed. The mail stays unread, and rings again.");
  };
  await follow(systemWorld(), {
    upgrade: watchBinary(),
    role: "follow",
    signal: stop.signal,
    selection: { session },
    connect: () => ({ ring }),
    onError: (error) => log.warn(explain(error)),
  });
  rmSync(sessionFile(session, "project"), { force: true });
  locks.remove(session.key);
}

async function claimThread(locks: Locks, signal: AbortSignal): Promise<string | undefined> {
  for (const delay of LOOKS) {
    await systemClock.sleep(delay, signal);
    if (signal.aborted) break;
    const threads = await openThreads(process.cwd()).catch((error) =>
      delay === LOOKS.at(-1) ? Promise.reject(error) : [],
    );
    const thread = threads.find((id) => locks.tryLock(makeSession("codex", id).key));
    if (thread) return thread;
  }
  return undefined;
}
