import type { Database } from "bun:sqlite";
import { join } from "node:path";
import { hasCode } from "../base/error.ts";
import { databaseError, openDatabase } from "./database.ts";

export interface Lock {
  release(): void;
}

/** A lock that is collected is released, so those in use are kept here. */
const held = new Set<Database>();

/**
 * An exclusive transaction on an empty SQLite file. The kernel holds it, so it ends with its process, and unlike a
 * pid it means the same inside a sandbox.
 */
export function tryLock(dir: string, name: string, patience = 0): Lock | undefined {
  const database = openDatabase(lockPath(dir, name));
  if (!succeeds(database, `PRAGMA busy_timeout = ${patience}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`)) {
    return void database.close();
  }
  held.add(database);
  return {
    release(): void {
      held.delete(database);
      database.close();
    },
  };
}

export function isLocked(dir: string, name: string): boolean {
  const database = openDatabase(lockPath(dir, name));
  try {
    return !succeeds(database, "PRAGMA schema_version");
  } finally {
    database.close();
  }
}

/** Directly in the state folder, since a subfolder could be swapped for a link. A part of the name may come from a row. */
export function lockPath(dir: string, name: string): string {
  return join(dir, `${name.replace(/[^\w-]/g, "_")}.lock`);
}

function succeeds(database: Database, sql: string): boolean {
  try {
    database.run(sql);
    return true;
  } catch (error) {
    if (hasCode(error, "SQLITE_BUSY")) return false;
    database.close();
    throw databaseError(error, database.filename);
  }
}

/** Runs `work` while holding the lock, or gives nothing if the lock stays taken for `patience`. */
export async function withLock<Result>(
  dir: string,
  name: string,
  patience: number,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  const deadline = Date.now() + patience;
  let lock = tryLock(dir, name);
  while (!lock && Date.now() < deadline) {
    await Bun.sleep(5);
    lock = tryLock(dir, name);
  }
  try {
    return lock && (await work());
  } finally {
    lock?.release();
  }
}
