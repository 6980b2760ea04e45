import { constants, Database } from "bun:sqlite";
import { lstatSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { BusError, codeOf, toBusError } from "../base/error.ts";
import { readOptional, statOf } from "../base/files.ts";
import { commandLineOf } from "../base/process.ts";
import { runProgram } from "../base/program.ts";
import { assertPlain } from "../base/state-folder.ts";
import { oneLine } from "../output/quote.ts";

const FLAGS = constants.SQLITE_OPEN_READWRITE | constants.SQLITE_OPEN_CREATE | constants.SQLITE_OPEN_NOFOLLOW;

/** Opens or creates a database that lies directly in the state folder, following no link. */
export function openDatabase(path: string): Database {
  try {
    if (!lstatSync(path, { throwIfNoEntry: false })) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    for (const suffix of ["", "-wal", "-shm"]) assertPlain(path + suffix);
    // We never write a rollback journal. A planted one can make an older SQLite delete any file that it names.
    if (lstatSync(`${path}-journal`, { throwIfNoEntry: false })) rmSync(`${path}-journal`, { force: true });
    return new Database(path, FLAGS);
  } catch (error) {
    throw databaseError(error, path);
  }
}

export function databaseError(error: unknown, path: string): BusError {
  const code = codeOf(error);
  if (/^(?:SQLITE_(?:READONLY|CANTOPEN)|EROFS|EACCES)/.test(code)) {
    const next = "Check that folder's permissions. In a sandbox, allow writing to it: `ntfy-bus setup` does.";
    return new BusError("other", `Cannot write to the store in ${dirname(path)}.`, next);
  }
  if (code.startsWith("SQLITE_BUSY")) {
    const holder = describeWriter(path);
    const next = holder ? "Resume that process or end it, then try again." : "Look for an ntfy-bus that is suspended.";
    return new BusError("other", `The database is locked${holder ? ` by ${holder}` : ""}: ${path}.`, next);
  }
  if (code.startsWith("SQLITE_IOERR")) {
    return new BusError(
      "other",
      `Cannot use ${path}: the disk is full or failing.`,
      "Free some disk space, then try again.",
    );
  }
  return toBusError(code === "SQLITE_FULL" ? { code: "ENOSPC" } : error, path);
}

/** In WAL mode, the writer holds a lock on this byte of the `-shm` file. */
const WRITE_LOCK_BYTE = 120;

function describeWriter(path: string): string | undefined {
  const pid = process.platform === "linux" ? writerByProc(`${path}-shm`) : suspendedUser(`${path}-shm`);
  return pid ? `process ${pid} (${oneLine(commandLineOf(pid).trim(), 80)})` : undefined;
}

function writerByProc(path: string): number | undefined {
  const locks = readOptional("/proc/locks").matchAll(/^\d+: POSIX +\w+ +WRITE (\d+) \w+:\w+:(\d+) (\d+) (\d+)$/gm);
  const isIt = ([, , inode, first, last]: string[]): boolean =>
    Number(inode) === statOf(path)?.ino && Number(first) <= WRITE_LOCK_BYTE && Number(last) >= WRITE_LOCK_BYTE;
  return Number([...locks].find(isIt)?.[1]);
}

/** macOS does not list locks. A write lasts moments, so whoever has the file open and is stopped is the one. */
function suspendedUser(path: string): number | undefined {
  const users = runProgram(["lsof", "-t", "--", path]).output.split("\n").join();
  return Number(/^\s*(\d+) +T/m.exec(runProgram(["ps", "-o", "pid=,stat=", "-p", users]).output)?.[1]);
}
