import { BusError } from "../base/error.ts";
import { unpackBulk } from "../protocol/body.ts";
import type { Trust } from "../protocol/signature.ts";
import type { Member } from "./members.ts";
import type { BODY_STATES } from "./schema.ts";
import { markWordsOutdated, VISIBLE } from "./search.ts";
import type { Store } from "./store.ts";

/** Where a body waits that did not come with its message: an attachment, or parts on the bulk topic. */
export type BodySource = { url: string } | { id: string; parts: number; hash: string };

/** All of a message but its body. */
export interface MessageRow {
  n: number;
  /** Unique in the store. It is `wire_id`, unless another message had that first. */
  id: string;
  /** The id that its sender gave it. */
  wire_id: string;
  bus: number;
  packet: number | null;
  is_resend: number;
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
  is_question: number;
  stream: string | null;
  seq: number | null;
  /** ntfy's name for a series of plain messages, of which each replaces the last. */
  sequence_id: string | null;
  /** It has been deleted or replaced, so it is history to whoever gets it. */
  is_withdrawn: number;
  /** A version 1 store left other hosts' mail `unchecked` until it was shown. */
  trust: Trust | "unchecked";
  public_key: string | null;
  /** Of title and whole body. Null on plain mail. */
  digest: string | null;
  /** `Extras`, as JSON. */
  extras: string | null;
  /** `remote` has not been fetched. `partial` lacks something, and `problem` says what. */
  body_state: (typeof BODY_STATES)[number];
  problem: string | null;
  /** A `BodySource`, as JSON. */
  source: string | null;
  /** The hash under which its body is kept compressed. `body` then holds only enough of it to search. */
  packed: string | null;
}

export type NewMessage = Omit<MessageRow, "n"> & { body: Uint8Array };

const COLUMNS = `n, id, wire_id, bus, packet, is_resend, time, rank, sender, sender_key, recipients, subject, priority, reply_to,
  hops, is_question, stream, seq, sequence_id, is_withdrawn, trust, public_key, digest, extras, body_state, problem, source, packed`;

/** Gives its number, or nothing if the id is taken or was pruned. */
export function addMessage(store: Store, message: NewMessage): number | undefined {
  if (store.has("SELECT 1 FROM pruned WHERE id = ?", message.id)) return undefined;
  store.announce();
  return store.insert("messages", { ...message, stored_at: store.clock.now() });
}

export function messageById(store: Store, id: string): MessageRow | undefined {
  return store.get(`SELECT ${COLUMNS} FROM messages WHERE id = ?`, id);
}

export function messageByNumber(store: Store, n: number): MessageRow {
  const row = store.get<MessageRow>(`SELECT ${COLUMNS} FROM messages WHERE n = ?`, n);
  if (row) return row;
  throw new BusError("other", "That message has just been pruned.", "Run this again.");
}

export function bodyOf(store: Store, { n, packed }: MessageRow): Uint8Array {
  const [compressed] = packed
    ? store.column<Uint8Array>("SELECT packed FROM packed_bodies WHERE hash = ?", packed)
    : [];
  return (
    (compressed && unpackBulk(compressed)) ??
    (store.column<Uint8Array>("SELECT body FROM messages WHERE n = ?", n)[0] as Uint8Array)
  );
}

export function setBody(
  store: Store,
  n: number,
  changes: Pick<NewMessage, "body_state" | "problem"> & Partial<Pick<NewMessage, "body" | "packed">>,
): void {
  if (changes.body) markWordsOutdated(store, n);
  store.update("messages", { n }, changes);
  store.announce();
}

export function addPackedBody(store: Store, hash: string, pack: () => Uint8Array): void {
  if (!store.has("SELECT 1 FROM packed_bodies WHERE hash = ?", hash))
    store.insert("packed_bodies", { hash, packed: pack() });
}

/** A message that has the whole body from this source already. */
export function wholeMessageFrom(store: Store, source: string): MessageRow | undefined {
  return store.get(`SELECT ${COLUMNS} FROM messages WHERE source = ? AND body_state = 'whole' LIMIT 1`, source);
}

/** The plain messages of a series. The first of a series need not name it, as it is then known by its id. */
export function plainSeries(store: Store, bus: number, sequenceId: string): MessageRow[] {
  const sql = `SELECT ${COLUMNS} FROM messages WHERE n IN (SELECT n FROM messages WHERE id = ?1
    UNION SELECT * FROM (SELECT n FROM messages WHERE sequence_id = ?1 ORDER BY n DESC LIMIT 5)) AND bus = ?2 AND digest IS NULL`;
  return store.all(sql, sequenceId, bus);
}

/** At most two, with an exact match first. */
export function messagesByPrefix(store: Store, member: Member, prefix: string): MessageRow[] {
  const sql = `SELECT ${COLUMNS} FROM messages m WHERE id >= ?2 AND id < ?2 || '~' AND ${VISIBLE} ORDER BY id LIMIT 2`;
  return store.all(sql, member.buses, prefix);
}

/** The distinct recipient lists on a bus. Routing these first spares reading every message. */
export function recipientLists(store: Store, bus: number): string[] {
  return store.column(`SELECT DISTINCT recipients FROM messages m WHERE ${VISIBLE}`, `[${bus}]`);
}

export function messagesTo(store: Store, bus: number, lists: string[], after: number, limit: number): MessageRow[] {
  const sql = `SELECT ${COLUMNS} FROM messages m WHERE n > ?3 AND recipients IN (SELECT value FROM json_each(?2)) AND ${VISIBLE} LIMIT ?4`;
  return store.all(sql, `[${bus}]`, JSON.stringify(lists), after, limit);
}

/** Message numbers on a bus, in order of arrival. */
export function trafficAfter(store: Store, bus: number, after: number, limit: number): number[] {
  return store.column(`SELECT n FROM messages m WHERE n > ?2 AND ${VISIBLE} LIMIT ?3`, `[${bus}]`, after, limit);
}

/** Newest first. */
export function latestTraffic(store: Store, bus: number, limit: number): MessageRow[] {
  return store.all(`SELECT ${COLUMNS} FROM messages m WHERE ${VISIBLE} ORDER BY n DESC LIMIT ?2`, `[${bus}]`, limit);
}

/** The place of the message that a signer numbered next. It arrived shortly before, so the search is bounded. */
export function placeOfNext(
  store: Store,
  { stream, public_key }: NewMessage,
  seq: number,
): { time: number; rank: number } | undefined {
  const sql = `SELECT time, coalesce(rank, n) AS rank FROM messages WHERE n > (SELECT max(n) - 5000 FROM messages)
               AND stream = ? AND seq = ? AND public_key = ? ORDER BY n DESC LIMIT 1`;
  return store.get(sql, stream, seq, public_key);
}

export function addAlsoOn(store: Store, message: number, bus: number): void {
  store.insert("also_on", { message, bus });
}

export function markWithdrawn(store: Store, n: number): void {
  store.update("messages", { n }, { is_withdrawn: 1 });
}

export function setTrust(store: Store, n: number, trust: Trust): void {
  store.update("messages", { n }, { trust });
}

export function messagesWithNewKey(store: Store, senderKey: string, publicKey: string): MessageRow[] {
  return store.all(
    `SELECT ${COLUMNS} FROM messages WHERE trust = 'new-key' AND sender_key = ? AND public_key = ?`,
    senderKey,
    publicKey,
  );
}

/** These message numbers, in the order in which they were sent. */
export function inSentOrder(store: Store, numbers: number[]): number[] {
  const sql =
    "SELECT n FROM messages WHERE n IN (SELECT value FROM json_each(?)) ORDER BY time, coalesce(rank, n), seq";
  return store.column(sql, JSON.stringify(numbers));
}

/** Message numbers, oldest first. UNION ends the walk even where answers form a circle. */
export function threadOf(store: Store, member: Member, id: string): number[] {
  const sql = `WITH RECURSIVE
      above(id) AS (SELECT ?2 UNION SELECT reply_to FROM messages JOIN above USING (id) WHERE reply_to IS NOT NULL),
      below(id) AS (SELECT id FROM above UNION SELECT messages.id FROM below JOIN messages ON reply_to = below.id)
    SELECT n FROM below JOIN messages m USING (id) WHERE ${VISIBLE} ORDER BY time, coalesce(rank, n), seq`;
  return store.column(sql, member.buses, id);
}

/** Answers to a question that have reached this member's inbox, whole and not forged. */
export function answersTo(store: Store, member: number, id: string): { n: number; sender_key: string }[] {
  const sql = `SELECT m.n, sender_key FROM messages m JOIN deliveries d ON d.message = m.n AND d.member = ?
               WHERE reply_to = ? AND trust != 'forged' AND body_state = 'whole' AND state NOT IN ('withheld', 'history') ORDER BY m.n`;
  return store.all(sql, member, id);
}
