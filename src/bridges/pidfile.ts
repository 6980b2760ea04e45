import { rmSync } from "node:fs";
import { BusError } from "../base/error.ts";
import { MAX_FILE_BYTES } from "../base/files.ts";
import { commandLineOf } from "../base/process.ts";
import { readFile, writeFile } from "../base/state-folder.ts";
import type { Identity } from "../config/identity.ts";
import type { Mailbox } from "../identity/world.ts";
import { digest } from "../protocol/packet.ts";
import type { Lock } from "../store/lock.ts";

export function readPid({ host }: Identity, path: string): number {
  return Number(readFile(host.stateDir, path, MAX_FILE_BYTES));
}

/** The pid in a pidfile, if that process is alive and its command line matches: a pid alone may have been reused. */
export function matchingPid(identity: Identity, path: string): number | undefined {
  const pid = readPid(identity, path);
  const commandLine = Number.isInteger(pid) && pid > 0 ? commandLineOf(pid) : "";
  try {
    return commandLine !== "" && new RegExp(identity.config.waker.cmdline_match).test(commandLine) ? pid : undefined;
  } catch {
    throw new BusError(
      "config",
      `${identity.configPath}: waker.cmdline_match is not valid.`,
      "Make it a regular expression.",
    );
  }
}

/** Kernel locks decide between daemons of ours, and the file itself between ours and someone else's. */
export function claimPidfile({ store, member, identity }: Mailbox, path: string): Lock {
  const other = matchingPid(identity, path);
  const locks = [`daemon-${member.id}`, `pidfile-${digest(path)}`].map((name) => store.locks.tryLock(name));
  const unlock = (): void => {
    for (const lock of locks) lock?.release();
  };
  if (locks.includes(undefined) || (other && other !== process.pid)) {
    unlock();
    const problem = `Another daemon is running for ${identity.name}, or owns ${path}.`;
    throw new BusError("other", problem, "Stop that one, or give each identity its own waker.pidfile.");
  }
  const content = `${process.pid}\n`;
  writeFile(store.dir, path, content);
  return {
    release(): void {
      if (readPid(identity, path) === process.pid) rmSync(path);
      unlock();
    },
  };
}
