import type { Member } from "./members.ts";
import type { Store } from "./store.ts";

export interface Warning {
  n: number;
  at: number;
  text: string;
}

const FAILURE_PREFIX = "failed:";
export const failureKey = (id: string): string => `${FAILURE_PREFIX}${id}:`;

export const newKeyWarning = (senderKey: string): string => `new-key:${senderKey}:`;

/** For one member, for everyone on a bus, or for the whole host. A key is used only once. Gives whether it is new. */
export function addWarning(
  store: Store,
  warning: { text: string; key?: string; bus?: number; member?: number },
): boolean {
  const { text, key = null, bus = null, member = null } = warning;
  const sql = "INSERT OR IGNORE INTO warnings (key, bus, member, at, text) VALUES (?, ?, ?, ?, ?)";
  return store.run(sql, key, bus, member, Date.now(), text) > 0;
}

/** Takes back the warnings whose keys start with `prefix`, but for those named. */
export function withdrawWarnings(store: Store, prefix: string, keep: string[] = []): void {
  const sql =
    "DELETE FROM warnings WHERE key >= ?1 AND key < ?1 || '~' AND key NOT IN (SELECT value FROM json_each(?2))";
  store.run(sql, prefix, JSON.stringify(keep));
}

export function warningsFor(store: Store, member: Member, which: "new" | "all"): Warning[] {
  return store.all(
    `SELECT n, at, text FROM warnings WHERE n > (SELECT warned_to * ?3 FROM members WHERE id = ?1)
     AND coalesce(member, ?1) = ?1 AND coalesce(bus, ?2) = ?2 ORDER BY n`,
    member.id,
    member.bus,
    which === "new",
  );
}

export function markWarned(store: Store, member: number, upTo: number): void {
  store.run("UPDATE members SET warned_to = max(warned_to, ?) WHERE id = ?", upTo, member);
}

export function hasWarnings(store: Store, prefix: string): boolean {
  return store.get("SELECT 1 FROM warnings WHERE key >= ?1 AND key < ?1 || '~'", prefix) !== undefined;
}

/** The newest word of a message that failed, which its sender has not been shown. */
export function lastFailure(store: Store, member: number): Warning | undefined {
  const sql = `SELECT n, at, text FROM warnings WHERE n > (SELECT warned_to FROM members WHERE id = ?1) AND member = ?1
               AND +key GLOB ?2 || '*' ORDER BY n DESC LIMIT 1`;
  return store.get(sql, member, FAILURE_PREFIX);
}
