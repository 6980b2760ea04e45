import { MINUTE } from "../base/time.ts";
import type { LINKS } from "./schema.ts";
import type { Store } from "./store.ts";

export type Link = (typeof LINKS)[number];

export interface BusRow {
  id: number;
  endpoint: string;
  topic: string;
  /** The slot of the process that leads. */
  leader: number | null;
  link: Link | null;
  link_at: number | null;
  link_error: string | null;
}

/** A job that goes on failing is recorded anew each time, so a record that is older than this is about the past. */
const FAILURE_LIFE = 2 * MINUTE;

export function findOrAddBus(store: Store, endpoint: string, topic: string): number {
  const find = (): number | undefined =>
    store.column<number>("SELECT id FROM buses WHERE endpoint = ? AND topic = ?", endpoint, topic)[0];
  return find() ?? store.write(() => find() ?? (store.insert("buses", { endpoint, topic }) as number));
}

export function getBus(store: Store, id: number): BusRow {
  return store.get<BusRow>("SELECT * FROM buses WHERE id = ?", id) as BusRow;
}

/** Succeeds only if the bus is still as `seen`, so that one of several rivals wins. */
export function takeLead(store: Store, seen: BusRow, slot: number): boolean {
  const sql =
    "UPDATE buses SET leader = ?, link = 'connecting', link_at = ? WHERE id = ? AND leader IS ? AND link_at IS ?";
  return store.run(sql, slot, store.clock.now(), seen.id, seen.leader, seen.link_at) > 0;
}

export function giveUpLead(store: Store, slot: number): void {
  store.run("UPDATE buses SET leader = NULL, link = NULL WHERE leader = ?", slot);
}

export function setLink(store: Store, bus: number, slot: number, link: Link, error: string | null): void {
  const sql = `UPDATE buses SET link_at = iif(link IS ?1, link_at, ?2), link = ?1, link_error = ?3
               WHERE id = ?4 AND leader = ?5 AND (link IS NOT ?1 OR link_error IS NOT ?3)`;
  if (store.run(sql, link, store.clock.now(), error, bus, slot) > 0) store.announce();
}

export function recordJobFailure(store: Store, bus: number, job: string, error: string): void {
  const sql = "INSERT OR REPLACE INTO job_failures (bus, job, error, failed_at) VALUES (?, ?, ?, ?)";
  store.run(sql, bus, job, error, store.clock.now());
}

export function clearJobFailure(store: Store, bus: number, job: string): void {
  const where = "FROM job_failures WHERE bus = ? AND job = ?";
  if (store.has(`SELECT 1 ${where}`, bus, job)) store.run(`DELETE ${where}`, bus, job);
}

export function jobFailures(store: Store, bus: number): { job: string; error: string }[] {
  const sql = "SELECT job, error FROM job_failures WHERE bus = ? AND abs(? - failed_at) < ? ORDER BY job";
  return store.all(sql, bus, store.clock.now(), FAILURE_LIFE);
}
