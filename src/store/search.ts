import { BusError } from "../base/error.ts";
import type { Member } from "./members.ts";
import { getRecord, setRecord } from "./records.ts";
import { SEARCH_INDEX } from "./schema.ts";
import type { Store } from "./store.ts";

/** Whether message `m` was on one of the buses in the JSON list `?1`. */
export const VISIBLE = `(m.bus IN (SELECT value FROM json_each(?1))
  OR EXISTS (SELECT 1 FROM also_on WHERE message = m.n AND also_on.bus IN (SELECT value FROM json_each(?1))))`;

export interface Search {
  /** Each must stand in the subject or the body. */
  terms: string[];
  senderKey?: string;
  /** Unix seconds. */
  since?: number;
  until?: number;
  limit: number;
}

const INDEX_BATCH = 2000;
/** SQLite's tokenizer drops symbols, and takes a run of these scripts for one word. */
const isIndexable = (term: string): boolean =>
  /^[ -~]*$/.test(term)
    ? /[a-z\d]/i.test(term)
    : /[\p{L}\p{N}]/u.test(term) && !/[\u0e00-\u0eff\u2e80-\u9fff]/.test(term);
const indexedTo = (store: Store): number => getRecord(store, "indexedTo", "") ?? 0;

export function lastMessageNumber(store: Store): number {
  return store.column<number | null>("SELECT max(n) FROM messages")[0] ?? 0;
}

/**
 * Call it before a message's text changes or goes. The index needs the old text to forget it, and does that later, so
 * that a damaged index cannot stop mail.
 */
export function markWordsOutdated(store: Store, n: number): void {
  const sql =
    "INSERT OR IGNORE INTO outdated_words (n, subject, body) SELECT n, subject, body FROM messages WHERE n = ?";
  if (n <= indexedTo(store)) store.run(sql, n);
}

export function isIndexBehind(store: Store): boolean {
  return indexedTo(store) < lastMessageNumber(store) || store.has("SELECT 1 FROM outdated_words");
}

/** Indexing is kept off the path of a wake. The leader does it in the background, and a search does what is left. */
export function indexBatch(store: Store): void {
  const add = "INSERT INTO words (rowid, subject, body) SELECT n, subject, body FROM messages";
  withIndex(store, () =>
    store.write(() => {
      store.run(
        "INSERT INTO words (words, rowid, subject, body) SELECT 'delete', n, subject, body FROM outdated_words",
      );
      store.run(`${add} WHERE n IN (SELECT n FROM outdated_words)`);
      store.run("DELETE FROM outdated_words");
      const start = indexedTo(store);
      const sql = "SELECT max(n) FROM (SELECT n FROM messages WHERE n > ? LIMIT ?)";
      const end = store.column<number | null>(sql, start, INDEX_BATCH)[0] ?? start;
      store.run(`${add} WHERE n > ? AND n <= ?`, start, end);
      setRecord(store, "indexedTo", "", end);
    }),
  );
}

/** Message numbers, newest first. Each term is quoted, so none is query syntax. */
export function findText(store: Store, member: Member, { terms, senderKey, since, until, limit }: Search): number[] {
  const phrases = terms.filter(isIndexable).map((term) => `"${term.replaceAll('"', '""')}"`);
  const rest = terms.filter((term) => !isIndexable(term));
  const [source, order] =
    phrases.length > 0 ? ["words(?2) w CROSS JOIN messages m ON m.n = w.rowid", "w.rowid"] : ["messages m", "n"];
  const sql = `SELECT n FROM ${source} WHERE ${VISIBLE} AND coalesce(?3, sender_key) = sender_key AND time BETWEEN ?4 AND ?5
    AND NOT EXISTS (SELECT 1 FROM json_each(?6) WHERE NOT instr(m.subject, value) AND NOT instr(m.body, CAST(value AS BLOB)))
    ORDER BY ${order} DESC LIMIT ?7`;
  const bindings = [phrases.join(" "), senderKey ?? null, since ?? 0, until ?? 1e12, JSON.stringify(rest), limit];
  const catchUp = (): void => {
    while (isIndexBehind(store)) indexBatch(store);
  };
  catchUp();
  return withIndex(store, () => store.column(sql, member.buses, ...bindings), catchUp);
}

/** A damaged index is emptied and filled again. If the work fails once more, the damage is in the store itself. */
function withIndex<Result>(store: Store, work: () => Result, refill?: () => void): Result {
  try {
    return store.usingIndex(work);
  } catch (error) {
    if (error instanceof BusError) throw error;
  }
  store.forgetStatements();
  try {
    store.usingIndex(() =>
      store.write(() => {
        store.script(`DROP TABLE IF EXISTS words; DELETE FROM outdated_words; ${SEARCH_INDEX}`);
        setRecord(store, "indexedTo", "", undefined);
      }),
    );
  } catch (error) {
    throw error instanceof BusError ? error : store.host.onCorruption(store);
  }
  refill?.();
  return work();
}
