import type { Member } from "./members.ts";
import { lastMessageNumber, VISIBLE } from "./messages.ts";
import { getRecord, setRecord } from "./state.ts";
import type { Store } from "./store.ts";

const INDEXED_TO = "indexed";

/** Must be called before a message's row changes or goes, as the index holds no copy of the text. */
export function unindex(store: Store, n: number): void {
  if (n > (getRecord(store, "mark", INDEXED_TO) ?? 0)) return;
  const sql =
    "INSERT INTO words (words, rowid, subject, body) SELECT 'delete', n, subject, body FROM messages WHERE n = ?";
  store.run(sql, n);
}

/** Keeps the index true across a change to a message's row. */
export function reindexed(store: Store, n: number, change: () => void): void {
  unindex(store, n);
  change();
  if (n > (getRecord(store, "mark", INDEXED_TO) ?? 0)) return;
  store.run("INSERT INTO words (rowid, subject, body) SELECT n, subject, body FROM messages WHERE n = ?", n);
}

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

/** Indexing is kept off the path of a wake. A capture does it in the background, and a search does what is left. */
export function indexBatch(store: Store): boolean {
  const indexedTo = (): number => getRecord(store, "mark", INDEXED_TO) ?? 0;
  if (indexedTo() >= lastMessageNumber(store)) return false;
  store.write(() => {
    const end = Math.max(Math.min(indexedTo() + INDEX_BATCH, lastMessageNumber(store)), indexedTo());
    const sql = "INSERT INTO words (rowid, subject, body) SELECT n, subject, body FROM messages WHERE n > ? AND n <= ?";
    store.run(sql, indexedTo(), end);
    setRecord(store, "mark", INDEXED_TO, end);
  });
  return true;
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
  return store.all<{ n: number }>(sql, member.buses, ...bindings).map(({ n }) => n);
}
