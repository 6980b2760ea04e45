import type { Store } from "./store.ts";

export type OutboxState = "queued" | "published" | "resending" | "failed";

/** All of an outgoing message but its body. */
export interface Outgoing {
  n: number;
  id: string;
  member: number;
  state: OutboxState;
  created_at: number;
  /** When an attempt last began or ended. */
  touched_at: number;
  session: string | null;
  title: string;
  /** Its subject, in the form by which a plain answer finds it. */
  matter: string;
  priority: number;
  reply_to: string | null;
  hops: number;
  /** Set by `ask`: until when it waits. */
  ask_until: number | null;
  bulk: number;
  stream: string | null;
  seq: number | null;
  skipped: number | null;
  pages_sent: number;
  pages: number | null;
  /** The id and time that the server gave its first packet that is not a bulk part. */
  packet_id: string | null;
  packet_time: number | null;
  resends: number;
  /** Whether a receipt is still expected: see `AWAITED`. */
  awaited: number;
  /** JSON: pairs of a name key and `delivered` or `read`. */
  receipts: string;
  error: string | null;
  error_code: string | null;
}

export type NewOutgoing = Pick<
  Outgoing,
  "id" | "member" | "session" | "title" | "matter" | "awaited" | "priority" | "reply_to" | "hops" | "ask_until" | "bulk"
> & { body: Uint8Array };

const OUTGOING = "SELECT * FROM outbox";
const PENDING = "state IN ('queued', 'resending')";

export function addOutgoing(store: Store, o: NewOutgoing): void {
  // biome-ignore format: one value per line would hide that they match the columns
  store.run(
    `INSERT INTO outbox (created_at, touched_at, state, id, member, session, title, priority, reply_to, hops,
       ask_until, bulk, matter, awaited) VALUES (?1, ?1, 'queued', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    Date.now(), o.id, o.member, o.session, o.title, o.priority, o.reply_to, o.hops, o.ask_until, o.bulk,
    o.matter, o.awaited,
  );
  store.run("INSERT INTO outbox_bodies VALUES (?, ?)", o.id, o.body);
}

export function outgoingById(store: Store, id: string): Outgoing | undefined {
  return store.get(`${OUTGOING} WHERE id = ?`, id);
}

export function outgoingByPrefix(store: Store, member: number, prefix: string): Outgoing[] {
  return store.all(`${OUTGOING} WHERE id >= ?1 AND id < ?1 || '~' AND member = ?2 ORDER BY id LIMIT 2`, prefix, member);
}

export function outgoingBody(store: Store, id: string): Uint8Array | undefined {
  return store.get<{ body: Uint8Array }>("SELECT body FROM outbox_bodies WHERE id = ?", id)?.body;
}

/** In order, except that small mail overtakes a bulk body. */
export function nextOutgoing(store: Store, member: number): Outgoing | undefined {
  return store.get(`${OUTGOING} WHERE member = ? AND ${PENDING} ORDER BY bulk, n LIMIT 1`, member);
}

export function membersWithMail(store: Store): number[] {
  const sql = `SELECT DISTINCT member FROM outbox WHERE ${PENDING}`;
  return store.all<{ member: number }>(sql).map((row) => row.member);
}

export function queueOf(store: Store, member: number): { queued: number; oldest: number | null } {
  const sql = `SELECT count(*) AS queued, min(created_at) AS oldest FROM outbox WHERE member = ? AND ${PENDING}`;
  return store.get(sql, member) ?? { queued: 0, oldest: null };
}

/** Newest first. */
export function recentOutgoing(store: Store, member: number, limit: number): Outgoing[] {
  return store.all(`${OUTGOING} WHERE +member = ? ORDER BY n DESC LIMIT ?`, member, limit);
}

export function updateOutgoing(store: Store, id: string, changes: Partial<Outgoing>): void {
  const assignments = Object.keys(changes).map((column) => `${column} = ?`);
  store.run(`UPDATE outbox SET ${assignments.join(", ")} WHERE id = ?`, ...Object.values(changes), id);
}

/** Numbers are never used twice. Those that were given up are declared, so that no receiver takes them for a loss. */
export function assignNumber(store: Store, { id, member }: Outgoing): void {
  store.run("UPDATE members SET seq = seq + 1 WHERE id = ?", member);
  const sql = `UPDATE outbox SET (stream, seq, skipped) =
               (SELECT stream, seq, seq - published_seq - 1 FROM members WHERE id = ?) WHERE id = ?`;
  store.run(sql, member, id);
}

export function confirmNumber(store: Store, { member, stream, seq }: Outgoing): void {
  store.run(
    "UPDATE members SET published_seq = max(published_seq, ?) WHERE id = ? AND stream = ?",
    seq,
    member,
    stream,
  );
}

export function requeue(store: Store, id: string): void {
  const sql = `UPDATE outbox SET n = (SELECT max(n) + 1 FROM outbox), state = 'queued', seq = NULL, pages_sent = 0,
               resends = 0, awaited = 1, error = NULL, error_code = NULL, created_at = ?1, touched_at = ?1 WHERE id = ?2`;
  store.run(sql, Date.now(), id);
}
