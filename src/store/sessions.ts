import type { Store } from "./store.ts";

export interface SessionRow {
  key: string;
  harness: string;
  pid: number | null;
  /** It has the host's identity only because its folder has none. */
  fallback: number;
  started_at: number;
  used_at: number;
  /** The hop count of what it sends next. */
  hops: number;
  muted: number;
}

export function getSession(store: Store, member: number, key: string): SessionRow | undefined {
  return store.get("SELECT * FROM sessions WHERE key = ? AND member = ?", key, member);
}

export function addSession(
  store: Store,
  member: number,
  session: { key: string; harness: string; pid?: number },
  isFallback: boolean,
): void {
  const sql =
    "INSERT OR IGNORE INTO sessions (key, member, harness, pid, fallback, started_at) VALUES (?, ?, ?, ?, ?, ?)";
  store.run(sql, session.key, member, session.harness, session.pid ?? null, isFallback, Date.now());
}

export function updateSession(
  store: Store,
  member: number,
  key: string,
  field: "used_at" | "hops" | "muted",
  value: number,
): void {
  store.run(`UPDATE sessions SET ${field} = ? WHERE key = ? AND member = ?`, value, key, member);
}

export function removeSession(store: Store, key: string): void {
  store.run("DELETE FROM sessions WHERE key = ?", key);
}

export function removeSessionsBefore(store: Store, time: number): void {
  store.run("DELETE FROM sessions WHERE pid IS NOT NULL AND started_at < ?", time);
}

export function lastHarness(store: Store, member: number): string | undefined {
  const sql = "SELECT harness FROM sessions WHERE member = ? ORDER BY max(started_at, used_at) DESC LIMIT 1";
  return store.get<{ harness: string }>(sql, member)?.harness;
}
