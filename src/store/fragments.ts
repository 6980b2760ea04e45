import type { Trust } from "../protocol/signature.ts";
import type { Store } from "./store.ts";

/** The parts of one message that is not whole yet. */
export interface PartSet {
  bus: number;
  set_key: string;
  message_id: string;
}

export interface Fragment {
  part: number;
  /** The packet, as JSON. */
  packet: string;
  trust: Trust;
}

const IN_SET = "bus = ? AND set_key = ? AND message_id = ?";

/** Gives how many parts the set now has. */
export function addFragment(store: Store, set: PartSet, { part, packet, trust }: Fragment, touchedAt: number): number {
  const key = [set.bus, set.set_key, set.message_id];
  store.run("INSERT OR IGNORE INTO fragments VALUES (?, ?, ?, ?, ?, 0, ?, ?)", ...key, part, touchedAt, packet, trust);
  return store.get<{ total: number }>(`SELECT count(*) AS total FROM fragments WHERE ${IN_SET}`, ...key)?.total ?? 0;
}

export function fragmentsOf(store: Store, set: PartSet): Fragment[] {
  const sql = `SELECT part, packet, trust FROM fragments WHERE ${IN_SET} ORDER BY part`;
  return store.all(sql, set.bus, set.set_key, set.message_id);
}

export function removeSet(store: Store, set: PartSet): void {
  store.run(`DELETE FROM fragments WHERE ${IN_SET}`, set.bus, set.set_key, set.message_id);
}

/** The newest set with this key that has grown since `since`, and the packet that it has for one part. */
export function newestSet(
  store: Store,
  { bus, set_key }: Omit<PartSet, "message_id">,
  part: number,
  since: number,
): { message_id: string; packet: string | null; touched_at: number } | undefined {
  const sql = `SELECT message_id, max(iif(part = ?, packet, NULL)) AS packet, max(touched_at) AS touched_at
               FROM fragments WHERE bus = ? AND set_key = ? GROUP BY message_id HAVING max(touched_at) > ?
               ORDER BY 3 DESC LIMIT 1`;
  return store.get(sql, part, bus, set_key, since);
}

export function stalledSets(store: Store, bus: number, before: number): PartSet[] {
  const sql = `SELECT bus, set_key, message_id FROM fragments WHERE bus = ? GROUP BY set_key, message_id
               HAVING max(touched_at) <= ? AND NOT min(shown)`;
  return store.all(sql, bus, before);
}

export function markShown(store: Store, set: PartSet): void {
  store.run(`UPDATE fragments SET shown = 1 WHERE ${IN_SET}`, set.bus, set.set_key, set.message_id);
}
