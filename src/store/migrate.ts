import { BusError } from "../base/error.ts";
import { toVersion2 } from "./migration-2.ts";
import { INDEXES, SEARCH_INDEX, TABLES } from "./schema.ts";
import type { Store } from "./store.ts";
import { SCHEMA_VERSION } from "./store.ts";

/**
 * Takes a store to the next version in steps that each are one transaction, so that a process which is killed loses
 * only its last step and the next one goes on.
 */
export interface Migration {
  begin(store: Store): void;
  /** Gives whether there is more to do. */
  step(store: Store): boolean;
  finish(store: Store): void;
  progress(store: Store): { done: number; total: number };
}

/** By the version that each leads to. */
const MIGRATIONS: Record<number, Migration> = { 2: toVersion2 };
/** Added to a version while the migration to it is under way. Every older binary then takes the store for a newer one. */
const UNFINISHED = 1_000_000;

export function assertNotNewer(store: Store): void {
  if (store.storedVersion() % UNFINISHED <= SCHEMA_VERSION) return;
  throw new BusError("other", `${store.database.filename} was written by a newer ntfy-bus.`, "Upgrade this binary.");
}

/** Creates the schema, or brings it up to date. The caller keeps other processes from doing the same. */
export function migrate(store: Store, onProgress?: (done: number, total: number) => void): void {
  assertNotNewer(store);
  const advance = (version: number, work: () => void): void => {
    store.write(() => {
      work();
      store.script(`PRAGMA user_version = ${version}`);
    });
    store.version = version;
    store.forgetStatements();
  };
  store.version = store.storedVersion();
  if (store.version === 0) {
    if (store.has("SELECT 1 FROM sqlite_schema")) {
      throw new BusError("other", `${store.database.filename} is not our store.`, "Move it away.");
    }
    prepareFile(store);
    advance(SCHEMA_VERSION, () => store.script(TABLES + INDEXES + SEARCH_INDEX));
  }
  while (store.version !== SCHEMA_VERSION) {
    const target = store.version > UNFINISHED ? store.version - UNFINISHED : store.version + 1;
    const migration = MIGRATIONS[target] as Migration;
    if (store.version < UNFINISHED) advance(target + UNFINISHED, () => migration.begin(store));
    do if (onProgress) reportMigration(store, onProgress);
    while (store.write(() => migration.step(store)));
    advance(target, () => migration.finish(store));
    onProgress?.(1, 1);
  }
}

export function reportMigration(store: Store, onProgress: (done: number, total: number) => void): void {
  const progress = MIGRATIONS[store.storedVersion() - UNFINISHED]?.progress(store);
  if (progress) onProgress(progress.done, progress.total);
}

/** No rollback journal is ever written: see `openDatabase`. */
export function prepareFile(store: Store): void {
  store.script("PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
}
