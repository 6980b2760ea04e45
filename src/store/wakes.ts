import type { WAKE_STATES } from "./schema.ts";
import type { Store } from "./store.ts";

/** Where an unread message stands with waking. The row goes when the message has been shown. */
export interface WakeStatus {
  state: (typeof WAKE_STATES)[number];
  /** When a `deferred` or `rung` wake is due. */
  due_at: number | null;
  /** The session that it answers, or that it rang last, and how often it has rung that one. */
  owner: string | null;
  rings: number;
  /** JSON list of the sessions that it rang in vain. */
  tried: string;
}

export interface NewWake extends WakeStatus {
  delivery: number;
  message: number;
  member: number;
  /** The session of this host that sent it. */
  sent_by: string | null;
  is_signed: number;
  hops: number;
}

/** Wakes that are all in the same position: they ring, or do not, as one. */
export interface WakeGroup extends Pick<NewWake, "owner" | "rings" | "tried" | "sent_by" | "is_signed" | "hops"> {
  total: number;
  /** Of the newest. */
  created_at: number;
}

/** Which of a member's wakes count as due. */
export interface DueWakes {
  member: number;
  now: number;
  /** By state: a due time after this can only come from a clock that was set back. */
  latest: { deferred: number; rung: number };
  /** Also those that have rung before, whatever their time. */
  includesRung: boolean;
}

const DUE = `delivery IN (
  SELECT delivery FROM wakes WHERE member = ?1 AND state = 'due'
  UNION ALL SELECT delivery FROM wakes WHERE member = ?1 AND state = 'deferred' AND due_at NOT BETWEEN ?2 + 1 AND ?3
  UNION ALL SELECT delivery FROM wakes WHERE member = ?1 AND state = 'rung' AND due_at <= ?2
  UNION ALL SELECT delivery FROM wakes WHERE member = ?1 AND state = 'rung' AND due_at > ?4
  UNION ALL SELECT delivery FROM wakes WHERE ?5 AND member = ?1 AND state IN ('rung', 'resting'))`;
const IN_GROUP = "owner IS ?6 AND sent_by IS ?7 AND is_signed = ?8 AND rings = ?9 AND tried = ?10";

export function addWake(store: Store, wake: NewWake): void {
  store.insert("wakes", { ...wake, created_at: store.clock.now() });
}

export function dueGroups(store: Store, due: DueWakes): WakeGroup[] {
  if (!store.has("SELECT 1 FROM wakes WHERE member = ?", due.member)) return [];
  const sql = `SELECT owner, sent_by, is_signed, rings, tried, count(*) AS total, max(hops) AS hops, max(created_at) AS created_at
               FROM wakes WHERE ${DUE} GROUP BY owner, sent_by, is_signed, rings, tried`;
  return store.all(sql, ...dueBindings(due));
}

/** Gives the numbers of the group's newest messages. There are none if it has been read or rung since it was listed. */
export function updateGroup(store: Store, due: DueWakes, group: WakeGroup, next: WakeStatus): number[] {
  const key = [...dueBindings(due), group.owner, group.sent_by, group.is_signed, group.rings, group.tried];
  const where = `WHERE ${DUE} AND ${IN_GROUP}`;
  const newest = store.column<number>(`SELECT message FROM wakes ${where} ORDER BY delivery DESC LIMIT 3`, ...key);
  const sql = `UPDATE wakes SET state = ?11, due_at = ?12, owner = ?13, rings = ?14, tried = ?15 ${where}`;
  store.run(sql, ...key, next.state, next.due_at, next.owner, next.rings, next.tried);
  return newest;
}

export function hasUnansweredRing(store: Store, member: number, owner: string): boolean {
  return store.has("SELECT 1 FROM wakes WHERE member = ? AND state = 'rung' AND owner = ?", member, owner);
}

export function countHeldWakes(store: Store, member: number): number {
  return store.column<number>("SELECT count(*) FROM wakes WHERE member = ? AND state = 'held'", member)[0] ?? 0;
}

/** A message of this member's has failed, and its sender has not heard of it. */
export function addFailureWake(store: Store, member: number, id: string): void {
  store.insert("failure_wakes", { id, member, failed_at: store.clock.now() });
}

export function newestFailureAt(store: Store, member: number): number | undefined {
  return (
    store.column<number | null>("SELECT max(failed_at) FROM failure_wakes WHERE member = ?", member)[0] ?? undefined
  );
}

/** Of one message, or of all the member's. Gives whether there was one. */
export function removeFailureWakes(store: Store, member: number, id?: string): boolean {
  return store.run("DELETE FROM failure_wakes WHERE member = ? AND id = coalesce(?, id)", member, id ?? null) > 0;
}

function dueBindings({ member, now, latest, includesRung }: DueWakes): (number | boolean)[] {
  return [member, now, latest.deferred, latest.rung, includesRung];
}
