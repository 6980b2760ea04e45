import type { About } from "../protocol/note.ts";
import type { Store } from "./store.ts";

export interface NameRow {
  key: string;
  name: string;
  /** By the server's clock, in seconds: its last traffic, and its last answer to a ping. */
  seen_at: number;
  listening_at: number | null;
  /** Only a name that sends receipts has this. */
  about: About | null;
}

export function noteName(store: Store, bus: number, key: string, name: string, time: number): void {
  const sql = `INSERT INTO names (bus, key, name, seen_at) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET name = ?3, seen_at = ?4 WHERE seen_at < ?4`;
  store.run(sql, bus, key, name, time);
}

export function setAbout(store: Store, bus: number, key: string, about: About): void {
  store.run("UPDATE names SET about = ? WHERE bus = ? AND key = ?", JSON.stringify(about), bus, key);
}

export function setListening(store: Store, bus: number, key: string, time: number): void {
  store.run(
    "UPDATE names SET listening_at = max(coalesce(listening_at, 0), ?) WHERE bus = ? AND key = ?",
    time,
    bus,
    key,
  );
}

export function isNameKnown(store: Store, bus: number, key: string): boolean {
  return store.get("SELECT 1 FROM names WHERE bus = ? AND key = ?", bus, key) !== undefined;
}

export function aboutName(store: Store, bus: number, key: string): About | null {
  return JSON.parse(
    store.get<{ about: string }>("SELECT about FROM names WHERE bus = ? AND key = ?", bus, key)?.about ?? "null",
  );
}

export function namesOn(store: Store, bus: number): NameRow[] {
  return store
    .all<Omit<NameRow, "about"> & { about: string }>("SELECT * FROM names WHERE bus = ?", bus)
    .map((row) => ({ ...row, about: JSON.parse(row.about) }));
}
