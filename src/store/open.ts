import { closeSync, constants, fsync, openSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { systemClock } from "../base/clock.ts";
import { BusError } from "../base/error.ts";
import { exists, MiB, statOf } from "../base/files.ts";
import { fileSignal } from "./change-signal.ts";
import { databaseError, openDatabase } from "./database.ts";
import type { Lock } from "./lock.ts";
import { kernelLocks } from "./lock.ts";
import { assertNotNewer, migrate, reportMigration } from "./migrate.ts";
import { salvage } from "./salvage.ts";
import type { StoreHost } from "./store.ts";
import { SCHEMA_VERSION, SQLITE_BUSY_TIMEOUT, Store } from "./store.ts";

const FILE = "bus.db";
const TUNING = `PRAGMA busy_timeout = ${SQLITE_BUSY_TIMEOUT}; PRAGMA trusted_schema = OFF; PRAGMA synchronous = NORMAL;
  PRAGMA temp_store = MEMORY; PRAGMA cache_size = -8000; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 32000000`;
/** Held while the store is created, migrated or salvaged. */
const SCHEMA_LOCK = "schema";
/** A store that is smaller migrates in a fraction of a second. */
const LARGE_STORE = 8 * MiB;

export interface OpenOptions {
  onMigrationProgress?(done: number, total: number): void;
  /** For a caller that must not wait. It is called in place of a long migration, and the store is then not opened. */
  deferMigration?(isUnderWay: boolean): void;
}

let opened: Store | undefined;

/** A process has one connection, for as long as the file is the same. */
export function openStore(dir: string, options: OpenOptions = {}): Store {
  if (opened?.dir === dir && !opened.isReplaced() && opened.storedVersion() === SCHEMA_VERSION) return opened;
  const store = connect(dir, FILE, setAside);
  // Left open, Bun would checkpoint it at each exit: three fsyncs, and one more for the next writer.
  process.once("exit", () => store.close());
  try {
    store.script(TUNING);
    if (store.storedVersion() !== SCHEMA_VERSION) upgrade(store, options);
  } catch (error) {
    if (store.isReplaced()) return openStore(dir, options);
    store.close();
    throw error;
  }
  opened = store;
  return store;
}

function connect(dir: string, file: string, onCorruption: StoreHost["onCorruption"]): Store {
  const path = join(dir, file);
  const host = { dir, clock: systemClock, locks: kernelLocks(dir), changeSignal: fileSignal(dir), onCorruption };
  return new Store(openDatabase(path), { ...host, sync: () => syncLog(path) });
}

async function syncLog(path: string): Promise<void> {
  const descriptor = openSync(`${path}-wal`, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const error = await new Promise((resolve) => fsync(descriptor, resolve));
  closeSync(descriptor);
  if (error) throw databaseError(error, path);
}

let schemaLock: Lock | undefined;

function upgrade(store: Store, { onMigrationProgress, deferMigration }: OpenOptions): void {
  assertNotNewer(store);
  const size = ["", "-wal"].reduce((sum, suffix) => sum + (statOf(join(store.dir, FILE + suffix))?.size ?? 0), 0);
  if (deferMigration && size > LARGE_STORE) {
    deferMigration(store.locks.isLocked(SCHEMA_LOCK));
    throw new BusError("other", "The store is being upgraded.", "Try again in a minute.");
  }
  withSchemaLock(store, () => migrate(store, onMigrationProgress), onMigrationProgress);
}

/** Waits for as long as the holder lives, and shows how far it has come with a migration. */
function withSchemaLock(store: Store, work: () => void, onProgress?: OpenOptions["onMigrationProgress"]): void {
  if (schemaLock) return void work();
  while (!schemaLock) {
    schemaLock = store.locks.tryLock(SCHEMA_LOCK, 200);
    if (!schemaLock && onProgress) reportMigration(store, onProgress);
  }
  try {
    work();
  } finally {
    schemaLock.release();
    schemaLock = undefined;
  }
}

/** Puts a new store, with all that can still be read, in the place of a corrupt one. */
function setAside(store: Store): BusError {
  const path = join(store.dir, FILE);
  const aside = `${path}.corrupt-${Date.now()}`;
  const rescued = `${FILE}.rescued`;
  withSchemaLock(store, () => {
    if (store.isReplaced()) return;
    for (const suffix of ["", "-wal", "-shm"]) rmSync(join(store.dir, rescued + suffix), { force: true });
    const fresh = connect(store.dir, rescued, () => new BusError("other", `${path} is corrupt.`, "Move it away."));
    salvage(store, fresh, aside);
    fresh.close();
    for (const suffix of ["-wal", "-shm", ""]) if (exists(path + suffix)) renameSync(path + suffix, aside + suffix);
    renameSync(join(store.dir, rescued), path);
  });
  return new BusError("other", "The store was corrupt. What could be read is now in a new one.", "Run this again.");
}
