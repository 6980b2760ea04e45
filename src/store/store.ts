import { constants, type Database, type SQLQueryBindings, type Statement } from "bun:sqlite";
import { closeSync, existsSync, fsync, constants as open, openSync, renameSync } from "node:fs";
import { join } from "node:path";
import { BusError, codeOf } from "../base/error.ts";
import { ringBell } from "./bell.ts";
import { databaseError, openDatabase } from "./database.ts";
import { tryLock } from "./lock.ts";
import { SCHEMA, SCHEMA_VERSION } from "./schema.ts";
import { addWarning } from "./warnings.ts";

const FILE = "bus.db";
const BUSY_TIMEOUT = 10_000;
/** SQLite's own waits grow to 100 ms and keep in step, so that a crowd of writers gets through one per round. */
const SQLITE_PATIENCE = 3;
const LONGEST_RETRY_WAIT = 20;
const TUNING =
  "PRAGMA trusted_schema = OFF; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -8000; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 32000000";
const SET_ASIDE = "Mail that the server still has comes back, perhaps as unread. Send again what was still queued.";

let opened: Store | undefined;

type Bindings = SQLQueryBindings[];

/** The host's one database. */
export class Store {
  private readonly statements = new Map<string, Statement>();

  private constructor(
    readonly dir: string,
    private readonly database: Database,
  ) {}

  /** A process has one connection, for as long as the file is the same. */
  static open(dir: string): Store {
    if (opened?.dir !== dir || opened.isReplaced()) opened = Store.openAnew(dir);
    return opened;
  }

  private static openAnew(dir: string): Store {
    try {
      return Store.connect(dir);
    } catch (error) {
      if (!isCorruption((error as Error).cause)) throw error;
      return Store.connect(dir);
    }
  }

  private static connect(dir: string): Store {
    const store = new Store(dir, openDatabase(join(dir, FILE)));
    // Left open, Bun would checkpoint it at each exit: three fsyncs, and one more for the next writer.
    process.once("exit", () => store.close());
    store.guarded(() => store.database.run(`PRAGMA busy_timeout = ${SQLITE_PATIENCE}; ${TUNING}`));
    if (store.version() !== SCHEMA_VERSION) store.initialise();
    return store;
  }

  get path(): string {
    return join(this.dir, FILE);
  }

  get<Row>(sql: string, ...bindings: Bindings): Row | undefined {
    return this.guarded(() => (this.statement(sql).get(...bindings) ?? undefined) as Row | undefined);
  }

  all<Row>(sql: string, ...bindings: Bindings): Row[] {
    return this.guarded(() => this.statement(sql).all(...bindings) as Row[]);
  }

  /** Gives the number of rows changed. */
  run(sql: string, ...bindings: Bindings): number {
    return this.guarded(() => this.statement(sql).run(...bindings).changes);
  }

  /** Gives the new row's number, or nothing if the row was ignored. */
  insert(sql: string, ...bindings: Bindings): number | undefined {
    const { changes, lastInsertRowid } = this.guarded(() => this.statement(sql).run(...bindings));
    return changes > 0 ? Number(lastInsertRowid) : undefined;
  }

  /** All or nothing. A `kill -9` cannot undo it; a power cut can, which is safe for what the server can replay. */
  write<Result>(work: () => Result): Result {
    if (this.database.inTransaction) return work();
    this.run("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } finally {
      if (this.database.inTransaction) this.database.run("ROLLBACK");
    }
  }

  /** Puts all that has been written on the disk, for mail of which there is no other copy. It holds no lock. */
  async sync(): Promise<void> {
    const log = openSync(`${this.path}-wal`, open.O_RDONLY | open.O_NOFOLLOW | open.O_NONBLOCK);
    const error = await new Promise((resolve) => fsync(log, resolve));
    closeSync(log);
    if (error) throw databaseError(error, this.path);
  }

  /** Changes when another process has written. */
  dataVersion(): number {
    return this.get<{ data_version: number }>("PRAGMA data_version")?.data_version ?? 0;
  }

  ringBell(): Promise<void> {
    return ringBell(this.dir);
  }

  /** Another process has set this file aside, or someone removed it. */
  isReplaced(): boolean {
    const hasMoved = new Int32Array(2);
    this.database.fileControl(constants.SQLITE_FCNTL_HAS_MOVED, hasMoved);
    return hasMoved[0] !== 0;
  }

  /** Moves the log into the database, so that no command has to. It waits for nobody. */
  checkpoint(): void {
    this.get("PRAGMA wal_checkpoint(PASSIVE)");
  }

  private close(): void {
    for (const statement of this.statements.values()) statement.finalize();
    this.database.close();
  }

  private version(): number {
    const version = this.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
    if (version <= SCHEMA_VERSION) return version;
    throw new BusError("other", `${this.path} was written by a newer ntfy-bus.`, "Upgrade this binary.");
  }

  private initialise(): void {
    // Switching to WAL does not wait for other connections as a write does, so they take turns here.
    const turn = tryLock(this.dir, "create", BUSY_TIMEOUT);
    try {
      if (this.version() === SCHEMA_VERSION) return;
      if (this.get("SELECT 1 FROM sqlite_schema"))
        throw new BusError("other", `${this.path} is not our store.`, "Move it away.");
      this.guarded(() =>
        this.database.run("PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"),
      );
      this.write(() => {
        this.database.run(`${SCHEMA} PRAGMA user_version = ${SCHEMA_VERSION}`);
        const aside = [...new Bun.Glob(`${FILE}.corrupt-*[0-9]`).scanSync(this.dir)].sort().at(-1);
        if (aside)
          addWarning(this, { text: `A corrupt store was set aside as ${join(this.dir, aside)}. ${SET_ASIDE}` });
      });
    } finally {
      turn?.release();
    }
  }

  private statement(sql: string): Statement {
    let statement = this.statements.get(sql);
    if (!statement) {
      statement = this.database.prepare(sql);
      this.statements.set(sql, statement);
    }
    return statement;
  }

  private guarded<Result>(work: () => Result): Result {
    try {
      return this.patiently(work);
    } catch (error) {
      if (isCorruption(error)) throw Object.assign(this.setAside(), { cause: error });
      throw databaseError(error, this.path);
    }
  }

  private patiently<Result>(work: () => Result): Result {
    for (let waited = 0; ; ) {
      try {
        return work();
      } catch (error) {
        if (!codeOf(error).startsWith("SQLITE_BUSY") || waited > BUSY_TIMEOUT) throw error;
      }
      const wait = Math.random() * Math.min(waited, LONGEST_RETRY_WAIT);
      Bun.sleepSync(wait);
      waited += wait + SQLITE_PATIENCE;
    }
  }

  private setAside(): BusError {
    const aside = `${this.path}.corrupt-${Date.now()}`;
    const turn = tryLock(this.dir, "create", BUSY_TIMEOUT);
    for (const suffix of this.isReplaced() ? [] : ["-wal", "-shm", ""]) {
      if (existsSync(this.path + suffix)) renameSync(this.path + suffix, aside + suffix);
    }
    turn?.release();
    return new BusError("other", `The store was corrupt and is set aside as ${aside}.`, `Run this again. ${SET_ASIDE}`);
  }
}

function isCorruption(error: unknown): boolean {
  return /^SQLITE_(?:CORRUPT|NOTADB)/.test(codeOf(error));
}
