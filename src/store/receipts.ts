import type { Outgoing } from "./outbox.ts";
import type { Store } from "./store.ts";

/** A message that this host confirms, by its sender's numbering. */
export interface Confirmation {
  n: number;
  stream: string;
  seq: number;
  state: string;
}

const CONFIRMATIONS = "SELECT d.n, m.stream, m.seq, d.state FROM deliveries d";
const WITH_MESSAGE = "JOIN messages m ON m.n = d.message";

export function dueConfirmations(store: Store, member: number, limit: number): Confirmation[] {
  const sql = `${CONFIRMATIONS} INDEXED BY unreceipted ${WITH_MESSAGE} WHERE member = ? AND receipt_due LIMIT ?`;
  return store.all(sql, member, limit);
}

/** Repeating these makes up for a receipt that was lost. */
export function recentConfirmations(store: Store, member: number, limit: number): Confirmation[] {
  const sql = `${CONFIRMATIONS} ${WITH_MESSAGE} WHERE d.n > (SELECT max(n) - 2000 FROM deliveries)
               AND +member = ? AND receipt_due = 0 ORDER BY d.n DESC LIMIT ?`;
  return store.all(sql, member, limit);
}

/** One that was read in the meantime stays due. */
export function markConfirmed(store: Store, confirmations: Confirmation[]): void {
  for (const { n, state } of confirmations) {
    store.run("UPDATE deliveries SET receipt_due = 0 WHERE n = ? AND state = ?", n, state);
  }
}

export function confirmAgain(store: Store, message: number): void {
  store.run("UPDATE deliveries SET receipt_due = 1 WHERE message = ? AND receipt_due = 0", message);
}

export const OWES_RECEIPT = `(EXISTS (SELECT 1 FROM deliveries INDEXED BY unreceipted WHERE member = members.id AND receipt_due)
  OR members.owes IS NOT NULL)`;

export function membersOwingReceipts(store: Store, bus: number): { id: number; owes: "hello" | "missed" | null }[] {
  return store.all(`SELECT id, owes FROM members WHERE bus = ? AND ${OWES_RECEIPT}`, bus);
}

export function noteMissedMail(store: Store, bus: number): void {
  store.run("UPDATE members SET owes = 'missed' WHERE bus = ?", bus);
}

/** Others should hear of an identity that is new, or has new aliases. */
export function noteNews(store: Store, member: number): void {
  store.run("UPDATE members SET owes = coalesce(owes, 'hello') WHERE id = ?", member);
}

export function clearOwed(store: Store, member: number, owes: string | null): void {
  store.run("UPDATE members SET owes = NULL WHERE id = ? AND owes = ?", member, owes);
}

export function outgoingNumbered(store: Store, stream: string, [first, last]: [number, number]): Outgoing[] {
  return store.all("SELECT * FROM outbox WHERE stream = ? AND seq BETWEEN ? AND ?", stream, first, last);
}

/** What an outgoing message's `awaited` says. A dormant one is for names that have never sent a receipt. */
export const AWAITED = { no: 0, yes: 1, dormant: 2, givenUp: 3 };

/** Published mail of this bus that still lacks a receipt, the longest on the server first. */
export function awaitedOutgoing(store: Store, bus: number, awaited: number, limit = -1): Outgoing[] {
  const sql = `SELECT * FROM outbox INDEXED BY awaited WHERE awaited AND awaited = ? AND state IN ('published', 'failed')
               AND member IN (SELECT id FROM members WHERE bus = ?) ORDER BY packet_time LIMIT ?`;
  return store.all(sql, awaited, bus, limit);
}

export function reviveDormant(store: Store): void {
  store.run(
    "UPDATE outbox INDEXED BY awaited SET awaited = ? WHERE awaited AND awaited = ?",
    AWAITED.yes,
    AWAITED.dormant,
  );
}

/** Recipients on this host need no receipt. */
export function deliveriesHere(store: Store, id: string): { profile: string; state: string }[] {
  const sql = `SELECT profile, state FROM deliveries JOIN members ON members.id = member
               WHERE message = (SELECT n FROM messages WHERE id = ?) AND state != 'withheld'`;
  return store.all(sql, id);
}
