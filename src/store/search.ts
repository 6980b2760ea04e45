import { getRecord } from "./state.ts";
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
