import type { Database } from "bun:sqlite";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Clock } from "../base/clock.ts";
import { hasCode } from "../base/error.ts";
import { databaseError, openDatabase } from "./database.ts";

export interface Lock {
  release(): void;
}

/** Locks that end with their process. Unlike a pid, they mean the same inside a sandbox. */
export interface Locks {
  /** Blocks for at most `timeout`. */
  tryLock(name: string, timeout?: number): Lock | undefined;
  isLocked(name: string): boolean;
  /** For a name that will not be used again. */
  remove(name: string): void;
}

/** A lock that is collected is released, so those in use are kept here. */
const held = new Set<Database>();

/** Each lock is an exclusive transaction on an empty SQLite file, which the kernel holds. */
export function kernelLocks(dir: string): Locks {
  // Directly in the state folder, since a subfolder could be swapped for a link. A part of the name may come from a row.
  const pathOf = (name: string): string => join(dir, `${name.replace(/[^\w-]/g, "_")}.lock`);
  return {
    tryLock(name, timeout = 0) {
      const database = openDatabase(pathOf(name));
      if (!succeeds(database, `PRAGMA busy_timeout = ${timeout}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`)) {
        return void database.close();
      }
      held.add(database);
      return {
        release(): void {
          held.delete(database);
          database.close();
        },
      };
    },
    isLocked(name) {
      const database = openDatabase(pathOf(name));
      const isFree = succeeds(database, "PRAGMA schema_version");
      database.close();
      return !isFree;
    },
    remove: (name) => rmSync(pathOf(name), { force: true }),
  };
}

/** Tries until `acquire` gives a lock, or gives nothing after `timeout`. */
export async function waitForLock(
  clock: Clock,
  timeout: number,
  acquire: () => Lock | undefined,
): Promise<Lock | undefined> {
  for (const deadline = clock.monotonic() + timeout; ; await clock.sleep(5)) {
    const lock = acquire();
    if (lock || clock.monotonic() >= deadline) return lock;
  }
}

/** Runs `work` while holding the lock, or gives nothing if the lock stays taken for `timeout`. */
export async function withLock<Result>(
  { clock, locks }: { clock: Clock; locks: Locks },
  name: string,
  timeout: number,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  const lock = await waitForLock(clock, timeout, () => locks.tryLock(name));
  try {
    return lock && (await work());
  } finally {
    lock?.release();
  }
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
