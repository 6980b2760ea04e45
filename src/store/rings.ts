import type { Store } from "./store.ts";

/** Unread mail that is all in the same position: it rings, or does not, as one. */
export interface RingGroup {
  owner: string | null;
  sent_by: string | null;
  plain: number;
  /** How often `owner` has been rung for it. */
  rings: number;
  /** JSON list of the sessions that were rung in vain. */
  tried: string;
  total: number;
  hops: number;
  time: number;
}

/** With `?3`, mail that has rung before counts as due whatever its time. */
const DUE = "member = ?1 AND ring_at IS NOT NULL AND (ring_at <= ?2 OR (?3 AND rings > 0))";
const IN_GROUP = "owner IS ?4 AND sent_by IS ?5 AND plain = ?6 AND rings = ?7 AND tried = ?8";

export interface Due {
  member: number;
  now: number;
  includesRung: boolean;
}

export function earliestRing(store: Store, member: number): number | undefined {
  const sql = "SELECT ring_at FROM deliveries WHERE member = ? AND ring_at IS NOT NULL ORDER BY ring_at LIMIT 1";
  return store.get<{ ring_at: number }>(sql, member)?.ring_at;
}

export function dueGroups(store: Store, { member, now, includesRung }: Due): RingGroup[] {
  const sql = `SELECT owner, sent_by, plain, rings, tried, count(*) AS total, max(hops) AS hops, max(time) AS time
               FROM deliveries INDEXED BY ringing WHERE ${DUE} GROUP BY owner, sent_by, plain, rings, tried`;
  return store.all(sql, member, now, includesRung);
}

/** Records a ring, and gives the group's newest messages. */
export function ringGroup(
  store: Store,
  due: Due,
  group: RingGroup,
  next: { owner: string; rings: number; tried: string[]; ringAt: number },
): number[] {
  const key = keyOf(due, group);
  const where = `INDEXED BY ringing WHERE ${DUE} AND ${IN_GROUP}`;
  const newest = store.all<{ message: number }>(
    `SELECT message FROM deliveries ${where} ORDER BY n DESC LIMIT 3`,
    ...key,
  );
  store.run(
    `UPDATE deliveries INDEXED BY ringing SET reserved = reserved AND owner IS ?9, owner = ?9, rings = ?10, tried = ?11,
     ring_at = ?12 WHERE ${DUE} AND ${IN_GROUP}`,
    ...key,
    next.owner,
    next.rings,
    JSON.stringify(next.tried),
    next.ringAt,
  );
  return newest.map(({ message }) => message);
}

/** Every session has been tried. It rings again only for a waker that starts later. */
export function restGroup(store: Store, due: Due, group: RingGroup): void {
  store.run(
    `UPDATE deliveries INDEXED BY ringing SET ring_at = 1e15 WHERE ${DUE} AND ${IN_GROUP}`,
    ...keyOf(due, group),
  );
}

function keyOf(due: Due, group: RingGroup): (string | number | boolean | null)[] {
  return [due.member, due.now, due.includesRung, group.owner, group.sent_by, group.plain, group.rings, group.tried];
}

export function hasUnansweredRing(store: Store, member: number, owner: string): boolean {
  const sql =
    "SELECT 1 FROM deliveries INDEXED BY ringing WHERE member = ? AND ring_at BETWEEN 1 AND 1e14 AND owner = ? AND rings > 0";
  return store.get(sql, member, owner) !== undefined;
}
