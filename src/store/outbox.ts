import type { OUTGOING_STATES } from "./schema.ts";
import type { Store } from "./store.ts";

export type OutgoingState = (typeof OUTGOING_STATES)[number];

/** All of an outgoing message but its body. */
export interface Outgoing {
  /** Its place in the queue. */
  n: number;
  id: string;
  member: number;
  state: OutgoingState;
  created_at: number;
  session: string | null;
  title: string;
  /** Its subject, in the form by which a plain answer finds it. */
  subject_key: string;
  priority: number;
  reply_to: string | null;
  hops: number;
  is_question: number;
  is_bulk: number;
  /** Its sender's counter, its number on it, and how many numbers before it were given up. */
  stream: string | null;
  seq: number | null;
  skipped: number | null;
  /** How receipts name it. */
  reference: string | null;
  parts: number | null;
  parts_sent: number;
  /** When it first reached the server. */
  first_time: number | null;
  /** Of its latest publication, without bulk parts: the first and the last packet, and the time of the first. */
  first_packet: string | null;
  last_packet: string | null;
  packet_time: number | null;
  /** A poll has found that publication on the server. */
  is_seen: number;
  /** How often it was published again, and how many of those times nobody had asked. */
  resends: number;
  losses: number;
  error: string | null;
  error_code: string | null;
}

export type NewOutgoing = Pick<
  Outgoing,
  "id" | "member" | "session" | "title" | "subject_key" | "priority" | "reply_to" | "hops" | "is_question" | "is_bulk"
>;

const PENDING = "state IN ('queued', 'resending')";
const ON_BUS = "member IN (SELECT id FROM members WHERE bus = ?)";
const UNSETTLED = "FROM outbox INDEXED BY outbox_unsettled WHERE state != 'settled'";

export function addOutgoing(store: Store, message: NewOutgoing, body: Uint8Array): void {
  store.insert("outbox", { ...message, state: "queued", created_at: store.clock.now() });
  store.insert("outgoing_bodies", { id: message.id, body });
}

/** For `outbox/lifecycle.ts` alone. */
export function updateOutgoing(store: Store, id: string, changes: Partial<Outgoing>): void {
  store.update("outbox", { id }, changes);
}

export function outgoingById(store: Store, id: string): Outgoing | undefined {
  return store.get("SELECT * FROM outbox WHERE id = ?", id);
}

export function outgoingByReference(store: Store, reference: string): Outgoing | undefined {
  return store.get("SELECT * FROM outbox WHERE reference = ?", reference);
}

export function outgoingByPrefix(store: Store, member: number, prefix: string): Outgoing[] {
  return store.all(
    "SELECT * FROM outbox WHERE id >= ?1 AND id < ?1 || '~' AND +member = ?2 ORDER BY id LIMIT 2",
    prefix,
    member,
  );
}

export function outgoingBody(store: Store, id: string): Uint8Array | undefined {
  return store.column<Uint8Array>("SELECT body FROM outgoing_bodies WHERE id = ?", id)[0];
}

/** In order, except that small mail overtakes a bulk body. */
export function nextToPublish(store: Store, member: number): Outgoing | undefined {
  return store.get(`SELECT * FROM outbox WHERE member = ? AND ${PENDING} ORDER BY is_bulk, n LIMIT 1`, member);
}

export function membersWithMail(store: Store, bus: number): number[] {
  return store.column(
    `SELECT id FROM members WHERE bus = ? AND EXISTS (SELECT 1 FROM outbox WHERE member = members.id AND ${PENDING})`,
    bus,
  );
}

export function queueOf(store: Store, member: number): { queued: number; oldest: number | null } {
  const sql = `SELECT count(*) AS queued, min(created_at) AS oldest FROM outbox WHERE member = ? AND ${PENDING}`;
  return store.get(sql, member) ?? { queued: 0, oldest: null };
}

export function endOfQueue(store: Store): number {
  return store.column<number>("SELECT coalesce(max(n), 0) + 1 FROM outbox")[0] as number;
}

/** Newest first. */
export function recentOutgoing(store: Store, member: number, limit: number): Outgoing[] {
  return store.all("SELECT * FROM outbox WHERE +member = ? ORDER BY n DESC LIMIT ?", member, limit);
}

export function outgoingIn(store: Store, bus: number, state: Exclude<OutgoingState, "settled">): Outgoing[] {
  return store.all(`SELECT * ${UNSETTLED} AND state = ? AND ${ON_BUS}`, state, bus);
}

export function unsettledOf(store: Store, member: number): Outgoing[] {
  return store.all(`SELECT * ${UNSETTLED} AND member = ?`, member);
}

/** Published mail without a receipt that no poll has looked for yet. */
export function unseenOutgoing(store: Store, bus: number): Outgoing[] {
  return store.all(`SELECT * ${UNSETTLED} AND state = 'awaiting' AND is_seen = 0 AND ${ON_BUS}`, bus);
}

/** What `findLostMail` needs of each message that awaits a receipt, oldest first. */
export type AwaitedOutgoing = Pick<Outgoing, "n" | "id" | "resends" | "is_seen"> & {
  stream: string;
  first_packet: string;
  last_packet: string;
  packet_time: number;
};

export function awaitedOutgoing(store: Store, bus: number): AwaitedOutgoing[] {
  const columns = "n, id, resends, is_seen, stream, first_packet, last_packet, packet_time";
  return store.all(`SELECT ${columns} ${UNSETTLED} AND state = 'awaiting' AND ${ON_BUS} ORDER BY packet_time, n`, bus);
}

/** While an `ask` waits, its answer wakes nobody, and a plain answer goes to it first. */
export function setAskWaiting(store: Store, id: string, until: number | undefined): void {
  if (until === undefined) store.run("DELETE FROM waiting_asks WHERE id = ? OR until_at < ?", id, store.clock.now());
  else store.insert("waiting_asks", { id, until_at: Math.min(Math.ceil(until), Number.MAX_SAFE_INTEGER) });
}

export function isAskWaiting(store: Store, id: string): boolean {
  return store.has("SELECT 1 FROM waiting_asks WHERE id = ? AND until_at > ?", id, store.clock.now());
}

/**
 * This host's messages with a subject, from before `time`, that a sender has not answered: asks that are still
 * waiting first, the oldest of them first, and then the newest of the rest.
 */
export function unanswered(store: Store, subjectKey: string, senderKey: string, time: number): Outgoing[] {
  const sql = `SELECT o.* FROM (SELECT * FROM outbox WHERE subject_key = ?1 ORDER BY n DESC LIMIT 500) o
    LEFT JOIN waiting_asks w ON w.id = o.id AND until_at > ?4
    WHERE first_time <= ?2 AND NOT EXISTS (SELECT 1 FROM messages WHERE reply_to = o.id AND sender_key = ?3)
    ORDER BY w.id IS NULL, iif(w.id IS NULL, -o.n, o.n)`;
  return store.all(sql, subjectKey, time, senderKey, store.clock.now());
}
