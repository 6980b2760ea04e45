import type { Store } from "./store.ts";

export interface SessionRow {
  key: string;
  harness: string;
  pid: number | null;
  /** It has the host's identity only because its folder has none. */
  is_fallback: number;
  started_at: number;
  used_at: number | null;
  /** The hop count of what it sends next. */
  hops: number;
  is_muted: number;
}

export function getSession(store: Store, member: number, key: string): SessionRow | undefined {
  return store.get("SELECT * FROM sessions WHERE key = ? AND member = ?", key, member);
}

export function addSession(
  store: Store,
  member: number,
  session: Pick<SessionRow, "key" | "harness" | "pid" | "is_fallback">,
): void {
  store.insert("sessions", { ...session, member, started_at: store.clock.now() });
}

export function updateSession(store: Store, member: number, key: string, changes: Partial<SessionRow>): void {
  store.update("sessions", { key, member }, changes);
}

export function removeSession(store: Store, key: string): void {
  store.run("DELETE FROM sessions WHERE key = ?", key);
}

export function removeSessionsBefore(store: Store, time: number): void {
  store.run("DELETE FROM sessions WHERE pid IS NOT NULL AND started_at < ?", time);
}

export function lastHarness(store: Store, member: number): string | undefined {
  const sql = "SELECT harness FROM sessions WHERE member = ? ORDER BY coalesce(used_at, started_at) DESC LIMIT 1";
  return store.column<string>(sql, member)[0];
}
