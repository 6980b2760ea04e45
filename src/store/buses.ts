import type { Store } from "./store.ts";

export type Link = "connecting" | "live" | "polling" | "down";

export interface BusRow {
  id: number;
  endpoint: string;
  topic: string;
  /** The slot of the process that captures. */
  holder: number | null;
  link: Link | null;
  link_since: number | null;
  error: string | null;
}

export function findOrAddBus(store: Store, endpoint: string, topic: string): number {
  const find = (): number | undefined =>
    store.get<{ id: number }>("SELECT id FROM buses WHERE endpoint = ? AND topic = ?", endpoint, topic)?.id;
  const add = (): number => store.insert("INSERT INTO buses (endpoint, topic) VALUES (?, ?)", endpoint, topic) ?? 0;
  return find() ?? store.write(() => find() ?? add());
}

export function getBus(store: Store, id: number): BusRow {
  return store.get<BusRow>("SELECT * FROM buses WHERE id = ?", id) as BusRow;
}

/** Succeeds only if the bus is still as `seen`, so that one of several rivals wins. */
export function takeCapture(store: Store, seen: BusRow, slot: number): boolean {
  const sql = `UPDATE buses SET holder = ?, link = 'connecting', link_since = ?
               WHERE id = ? AND holder IS ? AND link_since IS ?`;
  return store.run(sql, slot, Date.now(), seen.id, seen.holder, seen.link_since) > 0;
}

export function vacateCapture(store: Store, slot: number): void {
  store.run("UPDATE buses SET holder = NULL, link = NULL WHERE holder = ?", slot);
}

export function setLink(store: Store, bus: number, slot: number, link: Link, error: string | null): void {
  const sql = `UPDATE buses SET link_since = iif(link IS ?1, link_since, ?2), link = ?1, error = ?3
               WHERE id = ?4 AND holder = ?5 AND (link IS NOT ?1 OR error IS NOT ?3)`;
  store.run(sql, link, Date.now(), error, bus, slot);
}
