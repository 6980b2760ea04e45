import type { Database, SQLQueryBindings } from "bun:sqlite";
import { fstatSync, ftruncateSync, readSync } from "node:fs";
import { withFile } from "../base/state-folder.ts";
import { migrate, prepareFile } from "./migrate.ts";
import type { Store } from "./store.ts";
import { addWarning } from "./warnings.ts";

/** A page holds at most a few hundred rows. Past that many misses, the search for the next good row takes longer steps. */
const SINGLE_STEPS = 400;
const LAST_ROW = 2 ** 40;
const LARGEST_PADDED_SIZE = 2 ** 32;

/** Copies what can be read of a corrupt store into an empty one, and mends what no longer fits together. */
export function salvage(corrupt: Store, fresh: Store, aside: string): void {
  const from = corrupt.database;
  // The write lock keeps others from adding what would then be left behind.
  attempt(() => from.inTransaction && from.run("ROLLBACK"));
  attempt(() => padToStatedSize(corrupt.dir, from.filename));
  attempt(() => from.run("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE"));
  const sql =
    "SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'words_*'";
  const schema =
    attempt(() => from.query<{ type: string; name: string; sql: string }, []>(`${sql} ORDER BY type DESC`).all()) ?? [];
  if (schema.length > 0) {
    prepareFile(fresh);
    fresh.database.transaction(() => {
      for (const entry of schema) fresh.database.run(entry.sql);
      for (const { type, name } of schema)
        if (type === "table" && name !== "words") copyTable(from, fresh.database, name);
      fresh.database.run(`PRAGMA user_version = ${Number(from.query("PRAGMA user_version").values()[0]?.[0])}`);
    })();
  }
  migrate(fresh);
  fresh.write(() => {
    fresh.script(MEND);
    const kept =
      schema.length > 0 ? "what could be read was kept" : "nothing could be read from it, so its key pins are gone too";
    const text = `A corrupt store was set aside as ${aside}, and ${kept}. Mail that the server still has comes back, perhaps as unread. Check \`ntfy-bus sent\` for what was queued.`;
    addWarning(fresh, { kind: "store", text });
  });
}

const MEND = `
DELETE FROM members WHERE bus NOT IN (SELECT id FROM buses) OR NOT json_valid(profile);
DELETE FROM deliveries WHERE message NOT IN (SELECT n FROM messages) OR member NOT IN (SELECT id FROM members);
DELETE FROM wakes WHERE delivery NOT IN (SELECT n FROM deliveries);
DELETE FROM missing_bodies WHERE message NOT IN (SELECT n FROM messages);
DELETE FROM parts WHERE part_set NOT IN (SELECT id FROM part_sets);
DELETE FROM part_sets WHERE size != (SELECT count(*) FROM parts WHERE part_set = part_sets.id);
DELETE FROM outbox WHERE id NOT IN (SELECT id FROM outgoing_bodies);
UPDATE messages SET packed = NULL, body_state = 'partial', problem = 'Its body was lost with a corrupt store.'
  WHERE packed IS NOT NULL AND packed NOT IN (SELECT hash FROM packed_bodies);
-- A packet that is forgotten is taken from the server again, and a message that has lost its delivery is routed again.
DELETE FROM packets WHERE n NOT IN (SELECT packet FROM messages WHERE packet IS NOT NULL);
UPDATE members SET routed_for = NULL, owes = 'missed',
  unread = (SELECT count(*) FROM deliveries WHERE member = members.id AND state IN ('unread', 'previewed'));
UPDATE buses SET leader = NULL, link = NULL;
DELETE FROM residents;
DELETE FROM outdated_words;
DELETE FROM records WHERE kind IN ('topic', 'indexedTo') OR NOT json_valid(value);
`;

/** SQLite reads nothing from a file that is shorter than its header says. */
function padToStatedSize(stateDir: string, path: string): void {
  const header = Buffer.alloc(32);
  withFile(stateDir, path, "read", (descriptor) => readSync(descriptor, header));
  const size = header.readUInt16BE(16) * header.readUInt32BE(28);
  if (!header.includes("SQLite format 3") || size > LARGEST_PADDED_SIZE) return;
  withFile(
    stateDir,
    path,
    "write",
    (descriptor) => fstatSync(descriptor).size < size && ftruncateSync(descriptor, size),
  );
}

function copyTable(from: Database, into: Database, name: string): void {
  const table = `"${name.replaceAll('"', '""')}"`;
  const columns = into.prepare(`SELECT * FROM ${table}`).columnNames;
  const insert = into.prepare(`INSERT OR IGNORE INTO ${table} VALUES (${columns.map(() => "?")})`);
  const copy = (query: string, ...bindings: number[]): boolean | undefined =>
    attempt(() => {
      for (const row of from.prepare<Record<string, SQLQueryBindings>, number[]>(query).iterate(...bindings)) {
        attempt(() => insert.run(...columns.map((column) => row[column] ?? null)));
        if (typeof row.salvaged_row === "number") [after, misses] = [row.salvaged_row, 0];
      }
      return true;
    });
  let [after, misses] = [0, 0];
  // A table without row numbers can only be read from its start.
  if (!attempt(() => into.prepare(`SELECT rowid FROM ${table}`))) return void copy(`SELECT * FROM ${table}`);
  while (
    after < LAST_ROW &&
    !copy(`SELECT rowid AS salvaged_row, * FROM ${table} NOT INDEXED WHERE rowid > ?`, after)
  ) {
    after += ++misses < SINGLE_STEPS ? 1 : Math.ceil(1.02 ** (misses - SINGLE_STEPS));
  }
}

function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
