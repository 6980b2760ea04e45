import type { Trust } from "../protocol/signature.ts";
import type { Store } from "./store.ts";

/** The parts of one message that is not whole yet. */
export interface PartSet {
  id: number;
  message_id: string;
  size: number;
}

export interface StoredPart {
  part: number;
  /** The packet, as JSON. */
  packet: string;
  trust: Trust;
  /** On a plain part: the name by which its sender can delete it. */
  sequence_id?: string | null;
}

const SETS = "SELECT id, message_id, size FROM part_sets";

export function findOrAddSet(store: Store, bus: number, set_key: string, message_id: string): PartSet {
  store.insert("part_sets", { bus, set_key, message_id, touched_at: 0 });
  return store.get(`${SETS} WHERE bus = ? AND set_key = ? AND message_id = ?`, bus, set_key, message_id) as PartSet;
}

/** The set with this key that grew last, if that was after `since`. */
export function newestSet(store: Store, bus: number, setKey: string, since: number): PartSet | undefined {
  const sql = `${SETS} WHERE bus = ? AND set_key = ? AND touched_at > ? ORDER BY touched_at DESC, id DESC LIMIT 1`;
  return store.get(sql, bus, setKey, since);
}

/** Gives how many parts the set now has. */
export function addToSet(store: Store, { id, size }: PartSet, part: StoredPart, touchedAt: number): number {
  if (store.insert("parts", { part_set: id, ...part }) === undefined) return size;
  const sql = "UPDATE part_sets SET size = size + 1, touched_at = max(touched_at, ?), is_shown = 0 WHERE id = ?";
  store.run(sql, touchedAt, id);
  return size + 1;
}

export function partOf(store: Store, { id }: PartSet, part: number): StoredPart | undefined {
  return store.get("SELECT part, packet, trust FROM parts WHERE part_set = ? AND part = ?", id, part);
}

export function partsOf(store: Store, { id }: PartSet): StoredPart[] {
  return store.all("SELECT part, packet, trust FROM parts WHERE part_set = ? ORDER BY part", id);
}

export function removeSet(store: Store, { id }: PartSet): void {
  store.run("DELETE FROM parts WHERE part_set = ?", id);
  store.run("DELETE FROM part_sets WHERE id = ?", id);
}

export function removePlainParts(store: Store, bus: number, sequenceId: string): void {
  const sql = "SELECT id, part FROM parts JOIN part_sets ON id = part_set WHERE sequence_id = ? AND bus = ?";
  for (const { id, part } of store.all<{ id: number; part: number }>(sql, sequenceId, bus)) {
    store.run("DELETE FROM parts WHERE part_set = ? AND part = ?", id, part);
    store.run("UPDATE part_sets SET size = size - 1 WHERE id = ?", id);
    store.run("DELETE FROM part_sets WHERE id = ? AND size = 0", id);
  }
}

/** The set that has waited longest without being shown, and when it last grew. */
export function oldestUnshownSet(store: Store, bus: number): (PartSet & { touched_at: number }) | undefined {
  return store.get("SELECT * FROM part_sets WHERE bus = ? AND NOT is_shown ORDER BY touched_at LIMIT 1", bus);
}

export function markSetShown(store: Store, { id }: PartSet): void {
  store.update("part_sets", { id }, { is_shown: 1 });
}
