import type { Packet } from "../protocol/packet.ts";
import { isPacket, parseJson } from "../protocol/packet.ts";
import type { Store } from "./store.ts";

/** Which of these ids the bus has not brought before. */
export function unknownPackets(store: Store, bus: number, ids: string[]): Set<string> {
  const sql = "SELECT value FROM json_each(?1) WHERE NOT EXISTS (SELECT 1 FROM packets WHERE id = value AND bus = ?2)";
  return new Set(store.column<string>(sql, JSON.stringify(ids), bus));
}

/** Gives the packet's number, or nothing for one that is known. `raw` is kept for messages of the main topic only. */
export function addPacket(store: Store, bus: number, id: string, raw: string | null): number | undefined {
  return store.insert("packets", { bus, id, stored_at: store.clock.now(), raw });
}

export function packetNumbers(store: Store, bus: number, ids: string[]): number[] {
  return store.column(
    "SELECT n FROM json_each(?1) JOIN packets ON packets.id = value AND bus = ?2",
    JSON.stringify(ids),
    bus,
  );
}

export function storedPacket(store: Store, n: number | null | undefined): Packet | undefined {
  const packet = parseJson(store.column<string | null>("SELECT raw FROM packets WHERE n = ?", n ?? null)[0] ?? "");
  return isPacket(packet) ? packet : undefined;
}

/** The next packets of the main topic: about a megabyte of them, and at least one. */
export function packetsAfter(store: Store, bus: number, n: number): { n: number; raw: string }[] {
  const sql = `SELECT n, raw FROM packets WHERE n IN (
    SELECT n FROM (SELECT n, sum(size) OVER (ORDER BY n) - size AS before FROM (
      SELECT n, length(CAST(raw AS BLOB)) AS size FROM packets WHERE n > ? AND +bus = ? AND raw IS NOT NULL LIMIT 500
    )) WHERE before < 1e6)`;
  return store.all(sql, n, bus);
}

export function hasPacketsAfter(store: Store, bus: number, n: number): boolean {
  return store.has("SELECT 1 FROM packets WHERE n > ? AND +bus = ? AND raw IS NOT NULL", n, bus);
}

/** A message that the server will publish later, and that the cursor has passed. */
export function addScheduled(store: Store, bus: number, id: string, time: number): void {
  store.insert("scheduled", { bus, id, time });
}

export function earliestScheduled(store: Store, bus: number): number | undefined {
  return store.column<number | null>("SELECT min(time) FROM scheduled WHERE bus = ?", bus)[0] ?? undefined;
}

/** Forgets those that have come, and those that were due by `overdueTime`. */
export function removeScheduled(store: Store, bus: number, overdueTime: number | null): void {
  const sql = `DELETE FROM scheduled WHERE bus = ?1
               AND (time <= ?2 OR EXISTS (SELECT 1 FROM packets WHERE packets.id = scheduled.id AND packets.bus = ?1))`;
  store.run(sql, bus, overdueTime);
}
