import type { Ranges } from "../protocol/ranges.ts";
import type { Store } from "./store.ts";

/** Which numbers of one signer's counter have arrived. */
export interface StreamRow {
  id: number;
  sender: string;
  ranges: Ranges;
}

export function findStream(store: Store, bus: number, stream: string, publicKey: string): StreamRow | undefined {
  return selectStreams(store, "bus = ? AND stream = ? AND public_key = ?", bus, stream, publicKey)[0];
}

export function streamsWithNewHoles(store: Store, bus: number): StreamRow[] {
  return selectStreams(store, "bus = ? AND has_new_hole", bus);
}

export function addStream(store: Store, bus: number, stream: string, public_key: string, sender: string): StreamRow {
  const id = store.insert("streams", { bus, stream, public_key, sender, ranges: "[]", seen_at: store.clock.now() });
  return { id: id as number, sender, ranges: [] };
}

export function saveStream(store: Store, { id, ranges }: StreamRow): void {
  store.update("streams", { id }, { ranges: JSON.stringify(ranges), seen_at: store.clock.now() });
}

export function setHasNewHole(store: Store, id: number, hasNewHole: boolean): void {
  store.update("streams", { id }, { has_new_hole: hasNewHole });
}

function selectStreams(store: Store, where: string, ...bindings: (string | number)[]): StreamRow[] {
  return store
    .all<{ id: number; sender: string; ranges: string }>(
      `SELECT id, sender, ranges FROM streams WHERE ${where}`,
      ...bindings,
    )
    .map((row) => ({ ...row, ranges: JSON.parse(row.ranges) }));
}
