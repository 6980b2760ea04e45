import type { Trust } from "../protocol/signature.ts";
import type { Member } from "./members.ts";
import type { Store } from "./store.ts";

/** What routing needs of a message: all but its body. */
export interface Heading {
  n: number;
  id: string;
  bus: number;
  packet: number;
  time: number;
  /** Sorts it among messages of the same second, if its place is not its order of arrival. */
  rank: number | null;
  sender: string;
  sender_key: string;
  /** Joined with commas. */
  recipients: string;
  subject: string;
  priority: number;
  reply_to: string | null;
  hops: number;
  /** Its sender waits for an answer. */
  asks: number;
  stream: string | null;
  seq: number | null;
  /** Null until someone needs it: other hosts' mail is verified when it is shown. */
  trust: Trust | null;
  public_key: string | null;
  /** Of title and whole body. Null on plain mail. */
  digest: string | null;
  incomplete: string | null;
  /** Where the body is, as JSON, while it is not here. */
  remote: string | null;
}

export interface MessageRow extends Heading {
  body: Uint8Array;
}

export type NewMessage = Omit<MessageRow, "n">;

const HEADING = `n, id, bus, packet, time, rank, sender, sender_key, recipients, subject, priority, reply_to, hops,
  asks, stream, seq, trust, public_key, digest, incomplete, remote`;

/** Whether message `m` was on one of the buses in the JSON list `?1`. */
export const VISIBLE = `(m.bus IN (SELECT value FROM json_each(?1))
  OR EXISTS (SELECT 1 FROM also_on WHERE message = m.n AND also_on.bus IN (SELECT value FROM json_each(?1))))`;

/** Gives its number, or nothing if the id is taken or was pruned. */
export function addMessage(store: Store, m: NewMessage): number | undefined {
  // biome-ignore format: one value per line would hide that they match the columns
  return store.insert(
    `INSERT OR IGNORE INTO messages (id, bus, packet, time, rank, stored_at, sender, sender_key, recipients, subject,
       priority, reply_to, hops, asks, stream, seq, trust, public_key, digest, incomplete, remote, body)
     SELECT ?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?
     WHERE NOT EXISTS (SELECT 1 FROM pruned WHERE id = ?1)`,
    m.id, m.bus, m.packet, m.time, m.rank, Date.now(), m.sender, m.sender_key, m.recipients, m.subject,
    m.priority, m.reply_to, m.hops, m.asks, m.stream, m.seq, m.trust, m.public_key, m.digest, m.incomplete,
    m.remote, m.body,
  );
}

export function headingById(store: Store, id: string): Heading | undefined {
  return store.get(`SELECT ${HEADING} FROM messages WHERE id = ?`, id);
}

export function messageByNumber(store: Store, n: number): MessageRow {
  return store.get<MessageRow>("SELECT * FROM messages WHERE n = ?", n) as MessageRow;
}

/** At most two, with an exact match first. */
export function headingsByPrefix(store: Store, member: Member, prefix: string): Heading[] {
  const sql = `SELECT ${HEADING} FROM messages m WHERE id >= ?2 AND id < ?2 || '~' AND ${VISIBLE} ORDER BY id LIMIT 2`;
  return store.all(sql, member.buses, prefix);
}

/** The distinct recipient lists on a bus. Routing these first spares reading every message. */
export function recipientLists(store: Store, bus: number): string[] {
  const sql = `SELECT DISTINCT recipients FROM messages m WHERE ${VISIBLE}`;
  return store.all<{ recipients: string }>(sql, `[${bus}]`).map((row) => row.recipients);
}

export function headingsTo(store: Store, bus: number, lists: string[], after: number, limit: number): Heading[] {
  const sql = `SELECT ${HEADING} FROM messages m
               WHERE n > ?3 AND recipients IN (SELECT value FROM json_each(?2)) AND ${VISIBLE} LIMIT ?4`;
  return store.all(sql, `[${bus}]`, JSON.stringify(lists), after, limit);
}

/** Message numbers on a bus, in order of arrival. */
export function trafficAfter(store: Store, bus: number, after: number, limit: number): number[] {
  const sql = `SELECT n FROM messages m WHERE n > ?2 AND ${VISIBLE} LIMIT ?3`;
  return store.all<{ n: number }>(sql, `[${bus}]`, after, limit).map((row) => row.n);
}

export function lastMessageNumber(store: Store): number {
  return store.get<{ n: number | null }>("SELECT max(n) AS n FROM messages")?.n ?? 0;
}

/** The place of the message that a sender numbered next. It arrived shortly before, so the search is bounded. */
export function placeOfNext(store: Store, stream: string, seq: number): { time: number; rank: number } | undefined {
  const sql = `SELECT time, coalesce(rank, n) AS rank FROM messages
               WHERE n > (SELECT max(n) - 5000 FROM messages) AND stream = ? AND seq = ? ORDER BY n DESC LIMIT 1`;
  return store.get(sql, stream, seq);
}

export function addAlsoOn(store: Store, message: number, bus: number): void {
  store.run("INSERT OR IGNORE INTO also_on VALUES (?, ?)", message, bus);
}

export function setTrust(store: Store, n: number, trust: Trust): void {
  store.run("UPDATE messages SET trust = ? WHERE n = ?", trust, n);
}

export function setBody(store: Store, n: number, body: Uint8Array, incomplete: string | null): void {
  const sql = "UPDATE messages SET body = ?1, incomplete = ?2, remote = iif(?2 IS NULL, NULL, remote) WHERE n = ?3";
  store.run(sql, body, incomplete, n);
}

/** Gives the numbers of the messages that had this key as a new one. */
export function verifySignedBy(store: Store, senderKey: string, publicKey: string): number[] {
  const sql = `UPDATE messages SET trust = 'verified' WHERE trust = 'new-key' AND sender_key = ? AND public_key = ?
               RETURNING n`;
  return store.all<{ n: number }>(sql, senderKey, publicKey).map(({ n }) => n);
}

/** Newest first. */
export function latestTraffic(store: Store, bus: number, limit: number): Heading[] {
  return store.all(`SELECT ${HEADING} FROM messages m WHERE ${VISIBLE} ORDER BY n DESC LIMIT ?2`, `[${bus}]`, limit);
}

export function headingByNumber(store: Store, n: number): Heading {
  return store.get<Heading>(`SELECT ${HEADING} FROM messages WHERE n = ?`, n) as Heading;
}

/** These message numbers, in the order in which they were sent. */
export function inSentOrder(store: Store, numbers: number[]): number[] {
  const sql =
    "SELECT n FROM messages WHERE n IN (SELECT value FROM json_each(?)) ORDER BY time, coalesce(rank, n), seq";
  return store.all<{ n: number }>(sql, JSON.stringify(numbers)).map((row) => row.n);
}
