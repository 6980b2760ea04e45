import type { About } from "../protocol/control.ts";
import type { Store } from "./store.ts";

export interface RosterRow {
  key: string;
  name: string;
  /** Its last traffic, and its last answer to a ping. */
  seen_time: number;
  listening_time: number | null;
  about: About | null;
  /** It has sent a receipt, so it can be known to lack a message. */
  confirms: number;
}

export function recordName(store: Store, bus: number, key: string, name: string, time: number): void {
  const sql = `INSERT INTO roster (bus, key, name, seen_time) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET name = ?3, seen_time = ?4 WHERE seen_time < ?4`;
  store.run(sql, bus, key, name, time);
}

export function recordConfirmer(store: Store, bus: number, key: string, about: About): void {
  store.update("roster", { bus, key }, { about: JSON.stringify(about), confirms: 1 });
}

export function recordListening(store: Store, bus: number, key: string, time: number): void {
  store.update("roster", { bus, key }, { listening_time: time });
}

export function rosterRow(store: Store, bus: number, key: string): RosterRow | undefined {
  return selectRows(store, "bus = ? AND key = ?", bus, key)[0];
}

export function rosterRows(store: Store, bus: number): RosterRow[] {
  return selectRows(store, "bus = ?", bus);
}

function selectRows(store: Store, where: string, ...bindings: (string | number)[]): RosterRow[] {
  return store
    .all<Omit<RosterRow, "about"> & { about: string }>(`SELECT * FROM roster WHERE ${where}`, ...bindings)
    .map((row) => ({ ...row, about: JSON.parse(row.about) }));
}
