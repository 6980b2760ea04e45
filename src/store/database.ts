import { constants, Database } from "bun:sqlite";
import { lstatSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { BusError, codeOf, toBusError } from "../base/error.ts";
import { assertPlain } from "../base/state-folder.ts";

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
  if (code.startsWith("SQLITE_IOERR")) {
    return new BusError(
      "other",
      `Cannot use ${path}: the disk is full or failing.`,
      "Free some disk space, then try again.",
    );
  }
  return toBusError(code === "SQLITE_FULL" ? { code: "ENOSPC" } : error, path);
}
