import type { Store } from "./store.ts";

/** Which of these ids the bus has not brought before. */
export function unknownPackets(store: Store, bus: number, ids: string[]): Set<string> {
  const sql = `SELECT value FROM json_each(?1) WHERE NOT EXISTS (SELECT 1 FROM packets WHERE id = value AND bus = ?2)`;
  return new Set(store.all<{ value: string }>(sql, JSON.stringify(ids), bus).map((row) => row.value));
}

/** Gives the packet's number, or nothing for one that is known. `raw` is kept for the main topic only. */
export function addPacket(store: Store, bus: number, id: string, raw: string | null): number | undefined {
  const sql = "INSERT OR IGNORE INTO packets (id, bus, stored_at, raw) VALUES (?, ?, ?, ?)";
  return store.insert(sql, id, bus, Date.now(), raw);
}

export function packetNumbers(store: Store, bus: number, ids: string[]): number[] {
  const sql = "SELECT n FROM json_each(?1) JOIN packets ON packets.id = value AND bus = ?2";
  return store.all<{ n: number }>(sql, JSON.stringify(ids), bus).map((row) => row.n);
}

export function rawPacket(store: Store, n: number): string | undefined {
  return store.get<{ raw: string | null }>("SELECT raw FROM packets WHERE n = ?", n)?.raw ?? undefined;
}

export function isResend(store: Store, n: number): boolean {
  return store.get("SELECT 1 FROM packets WHERE n = ? AND raw IS NULL", n) !== undefined;
}

/** The next packets of the main topic: about a megabyte of them, and at least one. */
export function packetsAfter(store: Store, bus: number, n: number): { n: number; raw: string }[] {
  const sql = `SELECT n, raw FROM packets WHERE n IN (
    SELECT n FROM (SELECT n, sum(size) OVER (ORDER BY n) - size AS before FROM (
      SELECT n, length(CAST(raw AS BLOB)) AS size FROM packets WHERE n > ? AND +bus = ? AND raw IS NOT NULL LIMIT 500
    )) WHERE before < 1e6)`;
  return store.all(sql, n, bus);
}
