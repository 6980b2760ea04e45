import { constants, type Database, type SQLQueryBindings, type Statement } from "bun:sqlite";
import type { Clock } from "../base/clock.ts";
import { BusError, codeOf } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import type { ChangeSignal } from "./change-signal.ts";
import { databaseError } from "./database.ts";
import type { Locks } from "./lock.ts";

export const SCHEMA_VERSION = 2;
const BUSY_TIMEOUT = 10 * SECOND;
/** SQLite's own waits grow to 100 ms and keep in step, so that a crowd of writers gets through one per round. */
export const SQLITE_BUSY_TIMEOUT = 3;
const LONGEST_BUSY_WAIT = 20;

type Bindings = SQLQueryBindings[];

/** What a store needs from the machine. A simulation keeps all of it in memory. */
export interface StoreHost {
  dir: string;
  clock: Clock;
  locks: Locks;
  /** Tells the host's other processes that the store has changed, and hears the same from them. */
  changeSignal: ChangeSignal;
  /** Puts all that has been written on the disk. */
  sync(): Promise<void>;
  /** Called when the database turns out to be corrupt. Gives what to tell the user. */
  onCorruption(store: Store): BusError;
}

/** One connection to the host's database. */
export class Store {
  private readonly statements = new Map<string, Statement>();
  private readonly listeners = new Set<() => void>();
  private hasNews = false;
  private isUsingIndex = false;
  /** Each write checks that the schema is still this one. */
  version = SCHEMA_VERSION;

  constructor(
    readonly database: Database,
    readonly host: StoreHost,
  ) {}

  get dir(): string {
    return this.host.dir;
  }

  get clock(): Clock {
    return this.host.clock;
  }

  get locks(): Locks {
    return this.host.locks;
  }

  get<Row>(sql: string, ...bindings: Bindings): Row | undefined {
    return this.guarded(() => (this.statement(sql).get(...bindings) ?? undefined) as Row | undefined);
  }

  all<Row>(sql: string, ...bindings: Bindings): Row[] {
    return this.guarded(() => this.statement(sql).all(...bindings) as Row[]);
  }

  /** The first column of each row. */
  column<Value>(sql: string, ...bindings: Bindings): Value[] {
    return this.guarded(() =>
      this.statement(sql)
        .values(...bindings)
        .map(([value]) => value as Value),
    );
  }

  has(sql: string, ...bindings: Bindings): boolean {
    return this.get(sql, ...bindings) !== undefined;
  }

  /** Gives the number of rows changed. */
  run(sql: string, ...bindings: Bindings): number {
    return this.write(() => this.guarded(() => this.statement(sql).run(...bindings).changes));
  }

  /** Runs several statements. */
  script(sql: string): void {
    this.guarded(() => this.database.run(sql));
  }

  /** Gives the new row's number, or nothing if a row with the same unique key is there. */
  insert(table: string, row: object): number | undefined {
    const columns = Object.keys(row);
    const sql = `INSERT INTO ${table} (${columns}) VALUES (${columns.map(() => "?")}) ON CONFLICT DO NOTHING`;
    const result = this.write(() => this.guarded(() => this.statement(sql).run(...Object.values(row))));
    return result.changes > 0 ? Number(result.lastInsertRowid) : undefined;
  }

  update(table: string, where: object, changes: object): void {
    const pairs = (row: object, joint: string): string =>
      Object.keys(row)
        .map((column) => `${column} = ?`)
        .join(joint);
    const sql = `UPDATE ${table} SET ${pairs(changes, ", ")} WHERE ${pairs(where, " AND ")}`;
    this.run(sql, ...Object.values(changes), ...Object.values(where));
  }

  /** All or nothing. A `kill -9` cannot undo it; a power cut can, which is safe for what the server can replay. */
  write<Result>(work: () => Result): Result {
    if (this.database.inTransaction) return work();
    this.guarded(() => this.statement("BEGIN IMMEDIATE").run());
    try {
      if (this.storedVersion() !== this.version || this.isReplaced()) {
        throw new BusError("other", `The store in ${this.dir} has been upgraded or replaced.`, "Run this again.");
      }
      const result = work();
      this.guarded(() => this.statement("COMMIT").run());
      if (this.hasNews) this.signalChange();
      return result;
    } finally {
      this.hasNews = false;
      if (this.database.inTransaction) this.database.run("ROLLBACK");
    }
  }

  /** Marks this write as one that others wait for. They are signalled once it has been committed. */
  announce(): void {
    if (this.database.inTransaction) this.hasNews = true;
    else this.signalChange();
  }

  /** Calls the listener after each announced change, by this process or another. Gives a function that ends that. */
  onChange(listener: () => void): () => void {
    const unwatch = this.host.changeSignal.watch(listener);
    this.listeners.add(listener);
    return () => {
      this.listeners.delete(listener);
      unwatch();
    };
  }

  /** For mail of which there is no other copy. It holds no lock. */
  sync(): Promise<void> {
    return this.host.sync();
  }

  /** Corruption that `work` meets may be in the search index alone, so it is left to the caller. */
  usingIndex<Result>(work: () => Result): Result {
    this.isUsingIndex = true;
    try {
      return work();
    } finally {
      this.isUsingIndex = false;
    }
  }

  /** Another process has set this file aside, or someone removed it. */
  isReplaced(): boolean {
    const hasMoved = new Int32Array(2);
    this.database.fileControl(constants.SQLITE_FCNTL_HAS_MOVED, hasMoved);
    return hasMoved[0] !== 0;
  }

  storedVersion(): number {
    return this.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
  }

  /** Moves the log into the database, so that no command has to. It waits for nobody. */
  checkpoint(): void {
    this.get("PRAGMA wal_checkpoint(PASSIVE)");
  }

  /** Statements that were prepared for another schema must go before it changes. */
  forgetStatements(): void {
    for (const statement of this.statements.values()) statement.finalize();
    this.statements.clear();
  }

  close(): void {
    this.forgetStatements();
    this.database.close();
  }

  private signalChange(): void {
    for (const listener of this.listeners) listener();
    this.host.changeSignal.send();
  }

  /** SQLite plans a query anew at each call if it could make use of a parameter's value. `+?` hides the value. */
  private statement(sql: string): Statement {
    return this.statements.getOrInsertComputed(sql, () =>
      this.database.prepare(sql.replace(/(?<=(?:=|LIMIT) )\?/g, "+?")),
    );
  }

  private guarded<Result>(work: () => Result): Result {
    for (let waited = 0; ; ) {
      try {
        return work();
      } catch (error) {
        const code = codeOf(error);
        if (!code.startsWith("SQLITE_BUSY") || waited > BUSY_TIMEOUT) throw this.translate(error, code);
      }
      const wait = Math.random() * Math.min(waited, LONGEST_BUSY_WAIT);
      Bun.sleepSync(wait);
      waited += wait + SQLITE_BUSY_TIMEOUT;
    }
  }

  private translate(error: unknown, code: string): unknown {
    // A row that the schema refuses is the fault of its packet, which the caller passes over.
    if (
      code.startsWith("SQLITE_CONSTRAINT") ||
      (this.isUsingIndex && /^SQLITE_(?:CORRUPT|ERROR)|^undefined/.test(code))
    )
      return error;
    return /^SQLITE_(?:CORRUPT|NOTADB)/.test(code)
      ? this.host.onCorruption(this)
      : databaseError(error, this.database.filename);
  }
}
