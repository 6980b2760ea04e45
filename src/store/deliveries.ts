import type { MessageRow } from "./messages.ts";
import type { DELIVERY_STATES, RECEIPT_STATES } from "./schema.ts";
import type { Store } from "./store.ts";

export type DeliveryState = (typeof DELIVERY_STATES)[number];

/** One message in one member's inbox. */
export interface Delivery {
  n: number;
  message: number;
  member: number;
  state: DeliveryState;
  may_wake: number;
  /** The session whose message it answers. */
  reserved_for: string | null;
  previewed_at: number | null;
  /** How many characters of a long text have been shown, from its start. */
  read_to: number;
  /** Whether its sender has been told of this state. */
  receipt: (typeof RECEIPT_STATES)[number];
}

const COLUMNS = "n, message, member, state, may_wake, reserved_for, previewed_at, read_to, receipt";
/** A reply stays with its session, unless its wake has passed to another. */
const IS_RESERVED = "NOT EXISTS (SELECT 1 FROM wakes WHERE delivery = n AND owner != reserved_for)";
/** Leaves out replies that are kept for one of the sessions in the JSON list `?2`. */
const NOT_RESERVED = `NOT (reserved_for IS NOT NULL AND reserved_for IN (SELECT value FROM json_each(?2)) AND ${IS_RESERVED})`;
const NEWEST_FIRST = "time DESC, rank DESC, seq DESC";

export function isUnread(state: DeliveryState): boolean {
  return state === "unread" || state === "previewed";
}

/** Gives its number, or nothing if the member has the message already. */
export function addDelivery(
  store: Store,
  message: MessageRow,
  row: Pick<Delivery, "member" | "state" | "may_wake" | "reserved_for" | "receipt">,
): number | undefined {
  const n = store.insert("deliveries", {
    ...row,
    message: message.n,
    time: message.time,
    rank: message.rank ?? message.n,
    seq: message.seq,
  });
  if (n === undefined) return undefined;
  if (isUnread(row.state)) countUnread(store, row.member, 1);
  store.announce();
  return n;
}

/** Only mail that nobody has seen can wake, so the wake ends with that state. */
export function updateDelivery(store: Store, before: Delivery, changes: Partial<Delivery>): void {
  const { state = before.state } = changes;
  store.update("deliveries", { n: before.n }, changes);
  countUnread(store, before.member, Number(isUnread(state)) - Number(isUnread(before.state)));
  if (before.state === "unread" && state !== "unread") store.run("DELETE FROM wakes WHERE delivery = ?", before.n);
}

export function removeDelivery(store: Store, { n, member, state }: Delivery): void {
  store.run("DELETE FROM deliveries WHERE n = ?", n);
  store.run("DELETE FROM wakes WHERE delivery = ?", n);
  if (isUnread(state)) countUnread(store, member, -1);
}

export function deliveriesOf(store: Store, message: number): Delivery[] {
  return store.all(`SELECT ${COLUMNS} FROM deliveries WHERE message = ?`, message);
}

export function findDelivery(store: Store, message: number, member: number): Delivery | undefined {
  return store.get(`SELECT ${COLUMNS} FROM deliveries WHERE message = ? AND member = ?`, message, member);
}

/** The newest in any of these states, leaving out what is kept for `otherSessions`. */
export function newestDeliveries(
  store: Store,
  member: number,
  states: readonly DeliveryState[],
  otherSessions: string[],
  limit: number,
): Delivery[] {
  const newest = (state: string): string =>
    `SELECT * FROM (SELECT * FROM deliveries WHERE member = ?1 AND state = '${state}' AND ${NOT_RESERVED} ORDER BY ${NEWEST_FIRST} LIMIT ?3)`;
  const sql = `SELECT ${COLUMNS} FROM (${states.map(newest).join(" UNION ALL ")}) ORDER BY ${NEWEST_FIRST} LIMIT ?3`;
  return store.all(sql, member, JSON.stringify(otherSessions), limit);
}

/** Those whose preview was shown longest ago come first, so that each gets its turn. */
export function previewedDeliveries(store: Store, member: number, otherSessions: string[], limit: number): Delivery[] {
  const sql = `SELECT ${COLUMNS} FROM deliveries WHERE member = ?1 AND state = 'previewed' AND ${NOT_RESERVED}
               ORDER BY previewed_at, ${NEWEST_FIRST} LIMIT ?3`;
  return store.all(sql, member, JSON.stringify(otherSessions), limit);
}

export function unreadUpTo(
  store: Store,
  member: number,
  otherSessions: string[],
  last: number,
  limit: number,
): Delivery[] {
  const sql = `SELECT ${COLUMNS} FROM deliveries WHERE member = ?1 AND state IN ('unread', 'previewed') AND ${NOT_RESERVED} AND +n <= ?3 LIMIT ?4`;
  return store.all(sql, member, JSON.stringify(otherSessions), last, limit);
}

/** In order of arrival, without history and withheld mail. */
export function deliveriesAfter(store: Store, member: number, after: number, limit: number): Delivery[] {
  const sql = `SELECT ${COLUMNS} FROM deliveries WHERE n > ? AND +member = ? AND +state IN ('unread', 'previewed', 'read') LIMIT ?`;
  return store.all(sql, after, member, limit);
}

/** The number after which a member has this many deliveries. */
export function startOfTail(store: Store, member: number, length: number): number {
  return (
    store.column<number>(
      "SELECT n FROM deliveries WHERE +member = ? ORDER BY n DESC LIMIT 1 OFFSET ?",
      member,
      length,
    )[0] ?? 0
  );
}

export function lastDeliveryNumber(store: Store): number {
  return store.column<number | null>("SELECT max(n) FROM deliveries")[0] ?? 0;
}

export function countInState(store: Store, member: number, state: DeliveryState): number {
  return store.column<number>("SELECT count(*) FROM deliveries WHERE member = ? AND state = ?", member, state)[0] ?? 0;
}

/** Unread replies, by the session that each is kept for. */
export function reservedCounts(store: Store, member: number): { session: string; total: number }[] {
  const sql = `SELECT reserved_for AS session, count(*) AS total FROM deliveries INDEXED BY deliveries_reserved
               WHERE member = ? AND reserved_for IS NOT NULL AND ${IS_RESERVED} GROUP BY 1`;
  return store.all(sql, member);
}

export function unconfirmedDeliveries(store: Store, member: number, limit: number): Delivery[] {
  return store.all(
    `SELECT ${COLUMNS} FROM deliveries INDEXED BY deliveries_unconfirmed WHERE member = ? AND receipt = 'due' LIMIT ?`,
    member,
    limit,
  );
}

export function recentlyConfirmed(store: Store, member: number, limit: number): Delivery[] {
  const sql = `SELECT ${COLUMNS} FROM deliveries WHERE n > (SELECT max(n) - 2000 FROM deliveries)
               AND +member = ? AND receipt = 'sent' ORDER BY n DESC LIMIT ?`;
  return store.all(sql, member, limit);
}

/** The ids of the members on a bus that have mail to confirm, or something else to announce. */
export function membersOwingReceipts(store: Store, bus: number): number[] {
  const sql = `SELECT id FROM members WHERE bus = ? AND NOT is_retired AND (owes != 'nothing'
    OR EXISTS (SELECT 1 FROM deliveries INDEXED BY deliveries_unconfirmed WHERE member = members.id AND receipt = 'due'))`;
  return store.column(sql, bus);
}

/** Counting a large backlog on demand would be too slow for a statusline. */
function countUnread(store: Store, member: number, change: number): void {
  if (change !== 0) store.run("UPDATE members SET unread = unread + ? WHERE id = ?", change, member);
}
