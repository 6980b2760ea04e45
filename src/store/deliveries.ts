import type { Heading } from "./messages.ts";
import type { Store } from "./store.ts";

/** `withheld` is mail that `require_verified` keeps out of the unread list. */
const STATES = ["unread", "read", "history", "withheld"] as const;
export type DeliveryState = (typeof STATES)[number];

export interface NewDelivery {
  member: number;
  state: DeliveryState;
  /** `hops` would wake, but for its hop count. */
  wake: "yes" | "no" | "hops";
  ringAt: number | null;
  /** The session that sent it, and the one that it answers. */
  sentBy: string | null;
  owner: string | null;
  needsReceipt: boolean;
}

export interface Listed {
  n: number;
  message: number;
  state: DeliveryState;
}

/** Leaves out replies that are kept for one of the sessions in the JSON list `?2`. */
const NOT_RESERVED = "NOT (reserved AND owner IN (SELECT value FROM json_each(?2)))";
const NEWEST_FIRST = "ORDER BY time DESC, rank DESC, seq DESC";
const UNUSUAL =
  "FROM deliveries INDEXED BY unusual WHERE member = ? AND state = 'unread' AND (reserved OR wake = 'hops')";

export function addDelivery(store: Store, message: Heading, d: NewDelivery): boolean {
  // biome-ignore format: one value per line would hide that they match the columns
  const isNew = store.run(
    `INSERT OR IGNORE INTO deliveries
       (message, member, state, time, rank, seq, wake, plain, hops, sent_by, owner, reserved, ring_at, receipt_due)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    message.n, d.member, d.state, message.time, message.rank ?? message.n, message.seq, d.wake,
    message.digest === null, message.hops, d.sentBy, d.owner, d.owner !== null, d.ringAt, d.needsReceipt || null,
  ) > 0;
  if (isNew && d.state === "unread") countUnread(store, d.member, 1);
  return isNew;
}

export function removeDeliveries(store: Store, message: number): void {
  const sql = "DELETE FROM deliveries WHERE message = ? RETURNING member, state";
  for (const { member, state } of store.all<{ member: number; state: string }>(sql, message)) {
    if (state === "unread") countUnread(store, member, -1);
  }
}

export function removeWithheld(store: Store, message: number): boolean {
  return store.run("DELETE FROM deliveries WHERE message = ? AND +state = 'withheld'", message) > 0;
}

export function listUnread(store: Store, member: number, otherSessions: string[], limit: number): Listed[] {
  const sql = `SELECT n, message, state FROM deliveries WHERE member = ?1 AND state = 'unread' AND ${NOT_RESERVED}
               ${NEWEST_FIRST} LIMIT ?3`;
  return store.all(sql, member, JSON.stringify(otherSessions), limit);
}

export function listAll(store: Store, member: number, limit: number): Listed[] {
  const newest = (state: string): string =>
    `SELECT * FROM (SELECT n, message, state, time, rank, seq FROM deliveries WHERE member = ?1 AND state = '${state}'
     ${NEWEST_FIRST} LIMIT ?2)`;
  return store.all(`${STATES.map(newest).join(" UNION ALL ")} ${NEWEST_FIRST} LIMIT ?2`, member, limit);
}

/** In order of arrival. */
export function deliveriesAfter(
  store: Store,
  member: number,
  after: number,
  limit: number,
): (Listed & { wake: string })[] {
  const sql = `SELECT n, message, state, wake FROM deliveries WHERE n > ? AND +member = ? AND +state IN ('unread', 'read') LIMIT ?`;
  return store.all(sql, after, member, limit);
}

/** The number after which a member has this many deliveries. */
export function startOfTail(store: Store, member: number, length: number): number {
  const sql = "SELECT n FROM deliveries WHERE +member = ? ORDER BY n DESC LIMIT 1 OFFSET ?";
  return store.get<{ n: number }>(sql, member, length)?.n ?? 0;
}

export function lastDeliveryNumber(store: Store): number {
  return store.get<{ n: number | null }>("SELECT max(n) AS n FROM deliveries")?.n ?? 0;
}

export function countInState(store: Store, member: number, state: DeliveryState): number {
  const sql = "SELECT count(*) AS total FROM deliveries WHERE member = ? AND state = ?";
  return store.get<{ total: number }>(sql, member, state)?.total ?? 0;
}

/** Unread replies, by the session that each is kept for. */
export function reservedCounts(store: Store, member: number): { owner: string; total: number }[] {
  return store.all(`SELECT owner, count(*) AS total ${UNUSUAL} AND reserved GROUP BY owner`, member);
}

export function countPastHopLimit(store: Store, member: number): number {
  return store.get<{ total: number }>(`SELECT count(*) AS total ${UNUSUAL} AND wake = 'hops'`, member)?.total ?? 0;
}

const SET_READ =
  "UPDATE deliveries SET state = 'read', ring_at = NULL, receipt_due = (receipt_due IS NOT NULL) OR NULL";

export function markRead(store: Store, member: number, messages: number[]): void {
  const sql = `${SET_READ} WHERE message IN (SELECT value FROM json_each(?2)) AND member = ?1 AND +state = 'unread'`;
  countUnread(store, member, -store.run(sql, member, JSON.stringify(messages)));
}

export function readByAny(store: Store, members: number[], messages: number[]): number[] {
  const sql = `SELECT message FROM deliveries WHERE message IN (SELECT value FROM json_each(?2))
               AND +member IN (SELECT value FROM json_each(?1)) AND +state = 'read'`;
  return store
    .all<{ message: number }>(sql, JSON.stringify(members), JSON.stringify(messages))
    .map(({ message }) => message);
}

export function markAllRead(store: Store, member: number, otherSessions: string[], upTo: number): number {
  const sql = `${SET_READ} WHERE member = ?1 AND state = 'unread' AND ${NOT_RESERVED} AND n <= ?3`;
  const marked = store.run(sql, member, JSON.stringify(otherSessions), upTo);
  countUnread(store, member, -marked);
  return marked;
}

export function stopRinging(store: Store, member: number, message: number): void {
  store.run("UPDATE deliveries SET ring_at = NULL WHERE message = ? AND member = ?", message, member);
}

/** Counting a large backlog on demand would be too slow for a statusline. */
function countUnread(store: Store, member: number, change: number): void {
  store.run("UPDATE members SET unread = unread + ? WHERE id = ?", change, member);
}
