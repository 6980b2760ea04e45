import { Database } from "bun:sqlite";
import { migrate } from "../../src/store/migrate.ts";
import { Store } from "../../src/store/store.ts";
import { Link } from "./link.ts";
import { Process } from "./process.ts";

/** One machine: its store, its locks, its clock's error and the processes that share them. */
export class Host {
  clockOffset = 0;
  /** While it names a kind of await, a process may be killed at any await of that kind. */
  crashPoint;
  processes = new Set();
  /** The process that holds each lock. */
  locks = new Map();
  agents = [];
  #backup;

  constructor(name, episode) {
    this.name = name;
    this.episode = episode;
    this.link = new Link(episode.server, episode.dice);
    this.#use(new Database(":memory:"), (database) => migrate(new Store(database, {})));
  }

  /** Runs a command in a new process. Gives whether it came to its end. */
  run(agent, command) {
    return new Process(this, agent).run(command);
  }

  crash() {
    for (const process of this.processes) process.kill();
  }

  backUp() {
    this.#backup = { bytes: this.database.serialize(), step: this.episode.timeline.step };
  }

  /** Gives the step at which the backup was made. Keys are kept outside the store, and stay. */
  restore() {
    this.crash();
    this.locks.clear();
    this.close();
    this.#use(Database.deserialize(this.#backup.bytes), (database) => database.run("PRAGMA locking_mode = EXCLUSIVE"));
    return this.#backup.step;
  }

  close() {
    for (const statement of this.statements.values()) statement.finalize();
    this.database.close();
  }

  /** No transaction spans an await, so the processes can share one connection and its prepared statements. */
  #use(database, setUp) {
    database.run("PRAGMA temp_store = MEMORY");
    setUp(database);
    const prepare = database.prepare.bind(database);
    this.statements = new Map();
    database.prepare = (sql) => this.statements.getOrInsertComputed(sql, () => prepare(sql));
    this.database = database;
  }
}
