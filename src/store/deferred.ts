import type { Store } from "./store.ts";

/** Work for later: a packet that is scheduled, or a message whose body must be fetched. */
export interface Deferred {
  bus: number;
  kind: "scheduled" | "fetch";
  id: string;
  attempts: number;
  packet: string | null;
}

export function defer(store: Store, { bus, kind, id, attempts, packet }: Deferred, dueAt: number): void {
  store.run("INSERT OR REPLACE INTO deferred VALUES (?, ?, ?, ?, ?, ?)", bus, kind, id, dueAt, attempts, packet);
}

export function dueWork(store: Store, bus: number): Deferred[] {
  return store.all("SELECT * FROM deferred WHERE bus = ? AND due_at <= ? ORDER BY due_at", bus, Date.now());
}

export function finishWork(store: Store, { bus, kind, id }: Deferred): void {
  store.run("DELETE FROM deferred WHERE bus = ? AND kind = ? AND id = ?", bus, kind, id);
}
