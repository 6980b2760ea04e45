import type { Member } from "./members.ts";
import type { Store } from "./store.ts";

/** Text for a reader. Nothing else depends on a warning, so any of them can be left out or pruned. */
export interface Warning {
  n: number;
  kind: "failed" | "damaged" | "gap" | "hole" | "new-key" | "withheld" | "renamed" | "store";
  text: string;
}

/** For one member, for everyone on a bus, or for the whole host. A kind and key are used only once. */
export function addWarning(
  store: Store,
  warning: Omit<Warning, "n"> & { key?: string; bus?: number; member?: number },
): void {
  const { kind, text, key = null, bus = null, member = null } = warning;
  store.insert("warnings", { kind, key, bus, member, added_at: store.clock.now(), text });
}

/** Takes back the warnings whose keys start with `prefix`, but for those named. */
export function withdrawWarnings(store: Store, kind: Warning["kind"], prefix: string, keep: string[] = []): void {
  const sql =
    "DELETE FROM warnings WHERE kind = ?1 AND key >= ?2 AND key < ?2 || '~' AND key NOT IN (SELECT value FROM json_each(?3))";
  store.run(sql, kind, prefix, JSON.stringify(keep));
}

/** Oldest first. `new` leaves out those that the member has been shown. */
export function warningsFor(store: Store, member: Member, which: "new" | "all"): Warning[] {
  const sql = `SELECT n, kind, text FROM warnings WHERE n > (SELECT warned_to * ?3 FROM members WHERE id = ?1)
               AND coalesce(member, ?1) = ?1 AND coalesce(bus, ?2) = ?2 ORDER BY n`;
  return store.all(sql, member.id, member.bus, which === "new");
}

export function markWarned(store: Store, member: number, upTo: number): void {
  store.run("UPDATE members SET warned_to = max(warned_to, ?) WHERE id = ?", upTo, member);
}
