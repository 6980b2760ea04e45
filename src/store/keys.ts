import type { Store } from "./store.ts";

export interface KeyRow {
  key: string;
  trusted: number;
  seen_at: number;
}

export function keysOf(store: Store, name: string): KeyRow[] {
  return store.all("SELECT key, trusted, seen_at FROM keys WHERE name = ? ORDER BY seen_at", name);
}

export function isKeyTrusted(store: Store, name: string, key: string): boolean | undefined {
  const row = store.get<KeyRow>("SELECT trusted FROM keys WHERE name = ? AND key = ?", name, key);
  return row && row.trusted > 0;
}

/** The first key seen for a name is pinned; a later one waits to be accepted. Gives whether it is trusted. */
export function recordKey(store: Store, name: string, key: string): boolean {
  const known = isKeyTrusted(store, name, key);
  if (known !== undefined) return known;
  const sql = "INSERT OR IGNORE INTO keys VALUES (?1, ?2, NOT EXISTS (SELECT 1 FROM keys WHERE name = ?1), ?3)";
  store.run(sql, name, key, Date.now());
  return isKeyTrusted(store, name, key) === true;
}

export function acceptKey(store: Store, name: string, key: string): void {
  const sql = "INSERT INTO keys VALUES (?, ?, 1, ?) ON CONFLICT DO UPDATE SET trusted = 1";
  store.run(sql, name, key, Date.now());
}

export function distrustOtherKeys(store: Store, name: string, key: string): void {
  store.run("UPDATE keys SET trusted = 0 WHERE name = ? AND key != ?", name, key);
}
