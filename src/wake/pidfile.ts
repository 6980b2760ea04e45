import { readFileSync, rmSync } from "node:fs";
import { BusError } from "../base/error.ts";
import { readText, writeAtomically } from "../base/files.ts";
import { commandLineOf } from "../base/process.ts";
import type { Mailbox } from "../mail/mailbox.ts";
import { digest } from "../protocol/packet.ts";
import { type Lock, tryLock } from "../store/lock.ts";

/** The pid in a pidfile, if that process is alive and its command line matches: a pid alone may have been reused. */
export async function matchingPid(path: string, pattern: string): Promise<number | undefined> {
  const pid = Number(await readText(path));
  const commandLine = Number.isInteger(pid) && pid > 0 ? await commandLineOf(pid) : "";
  return commandLine !== "" && new RegExp(pattern).test(commandLine) ? pid : undefined;
}

/** Kernel locks decide between daemons of ours, and the file itself between ours and someone else's. */
export async function claimPidfile({ store, member, identity }: Mailbox, path: string): Promise<Lock> {
  const locks = [`daemon-${member.id}`, `pidfile-${digest(path)}`].map((name) => tryLock(store.dir, name));
  const unlock = (): void => {
    for (const lock of locks) lock?.release();
  };
  const other = await matchingPid(path, identity.config.waker.cmdline_match);
  if (locks.includes(undefined) || (other && other !== process.pid)) {
    unlock();
    const problem = `Another daemon is running for ${identity.name}, or owns ${path}.`;
    throw new BusError("other", problem, "Stop that one, or give each identity its own waker.pidfile.");
  }
  const content = `${process.pid}\n`;
  writeAtomically(path, content);
  return {
    release(): void {
      if (Bun.file(path).size > 0 && readFileSync(path, "utf8") === content) rmSync(path);
      unlock();
    },
  };
}
