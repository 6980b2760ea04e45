import { rmSync } from "node:fs";
import { explain } from "../../base/error.ts";
import { stopWithProcess, untilStopped } from "../../base/process.ts";
import { pause, SECOND } from "../../base/time.ts";
import { loadHost } from "../../config/identity.ts";
import { makeSession, pinProject, sessionFile } from "../../config/session.ts";
import { FIXED_NOTICE } from "../../output/instructions.ts";
import { warn } from "../../output/print.ts";
import { lockPath, tryLock } from "../../store/lock.ts";
import { follow } from "../../wake/follow.ts";
import { openThreads } from "./threads.ts";

/** A thread is listed only once it has started, which may be after its MCP servers. */
const LOOKS = [0.1, 0.4, 1, 2, 4, 8].map((seconds) => seconds * SECOND);

/** Wakes one open thread of this folder that has no waker yet, for as long as our MCP server lives. */
export async function wakeCodexThread(): Promise<void> {
  const stop = untilStopped();
  stopWithProcess(stop, process.ppid);
  const { stateDir } = loadHost();
  const thread = await claimThread(stateDir, stop.signal);
  if (!thread) return;
  const session = makeSession("codex", thread);
  pinProject(session, process.cwd());
  const ring = async (): Promise<void> => {
    const command = ["codex", "queue", "--thread", thread, "--message", FIXED_NOTICE];
    const queue = Bun.spawn(command, { stdio: ["ignore", "ignore", "inherit"], timeout: 20 * SECOND });
    if ((await queue.exited) !== 0) warn("`codex queue` failed. The mail stays unread, and rings again.");
  };
  await follow({
    role: "follow",
    signal: stop.signal,
    selection: { session },
    connect: () => ({ ring }),
    onError: (error) => warn(explain(error)),
  });
  for (const path of [sessionFile(session, "project"), lockPath(stateDir, session.key)]) rmSync(path, { force: true });
}

async function claimThread(stateDir: string, signal: AbortSignal): Promise<string | undefined> {
  for (const delay of LOOKS) {
    await pause(delay, signal);
    if (signal.aborted) break;
    const threads = await openThreads(process.cwd()).catch((error) =>
      delay === LOOKS.at(-1) ? Promise.reject(error) : [],
    );
    const thread = threads.find((id) => tryLock(stateDir, makeSession("codex", id).key));
    if (thread) return thread;
  }
  return undefined;
}
