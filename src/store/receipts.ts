import type { Trust } from "../protocol/signature.ts";
import type { Store } from "./store.ts";

export type Progress = "delivered" | "read";

/** A receipt that has come from the server, and that the outbox has yet to take. */
export interface InboundReceipt {
  n: number;
  sender: string;
  trust: Trust;
  time: number;
  /** It is the first from its sender. */
  is_first: number;
  body: string;
}

/** What `sender` has confirmed of a message that was addressed to `name`. Both are name keys. */
export interface Confirmation {
  name: string;
  sender: string;
  state: Progress;
}

export function addInboundReceipt(store: Store, bus: number, receipt: Omit<InboundReceipt, "n">): void {
  store.insert("inbound_receipts", { bus, ...receipt });
}

export function inboundReceipts(store: Store, bus: number, limit: number): InboundReceipt[] {
  return store.all("SELECT * FROM inbound_receipts WHERE bus = ? ORDER BY n LIMIT ?", bus, limit);
}

export function removeInboundReceipt(store: Store, n: number): void {
  store.run("DELETE FROM inbound_receipts WHERE n = ?", n);
}

/** Gives whether it is news. `read` never goes back to `delivered`. */
export function addConfirmation(store: Store, id: string, { name, sender, state }: Confirmation): boolean {
  const sql = `INSERT INTO receipts (id, name, sender, state) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET state = ?4 WHERE state = 'delivered' AND ?4 = 'read'`;
  const isNews = store.run(sql, id, name, sender, state) > 0;
  if (isNews) store.announce();
  return isNews;
}

export function confirmationsOf(store: Store, id: string): Confirmation[] {
  return store.all("SELECT name, sender, state FROM receipts WHERE id = ?", id);
}

/** The ids of messages that others have confirmed in this name's place. */
export function confirmedByOthers(store: Store, name: string): string[] {
  return store.column("SELECT DISTINCT id FROM receipts WHERE name = ? AND name != sender", name);
}

/** Counts one more request for a message, and gives how many its sender has now made, and how many all have. */
export function countRequest(store: Store, id: string, sender: string): { own: number; all: number } {
  store.run(
    "INSERT INTO requests (id, sender, times) VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET times = times + 1",
    id,
    sender,
  );
  const sql = "SELECT sum(times * (sender = ?)) AS own, sum(times) AS 'all' FROM requests WHERE id = ?";
  return store.get(sql, sender, id) as { own: number; all: number };
}

export function forgetRequests(store: Store, id: string): void {
  store.run("DELETE FROM requests WHERE id = ?", id);
}
