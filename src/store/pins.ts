import { skeletonOf, skeletonsOf } from "../protocol/confusables.ts";
import type { Store } from "./store.ts";

/** A key that has signed for a name. */
export interface Pin {
  key: string;
  is_trusted: number;
  seen_at: number;
}

export function pinsOf(store: Store, name: string): Pin[] {
  return store.all("SELECT key, is_trusted, seen_at FROM pins WHERE name = ? ORDER BY seen_at", name);
}

export function findPin(store: Store, name: string, key: string): Pin | undefined {
  return store.get("SELECT key, is_trusted, seen_at FROM pins WHERE name = ? AND key = ?", name, key);
}

/** Whether the name is an identity's. One that nobody has a key for is a group, or a person. */
export function hasKey(store: Store, name: string): boolean {
  return store.has("SELECT 1 FROM pins WHERE name = ? AND is_trusted", name);
}

export function addUntrustedPin(store: Store, name: string, key: string): void {
  store.insert("pins", { name, key, is_trusted: 0, seen_at: store.clock.now() });
}

/** `spelling` is the name as it is shown. */
export function trustKey(store: Store, name: string, spelling: string, key: string): void {
  store.write(() => {
    addUntrustedPin(store, name, key);
    store.update("pins", { name, key }, { is_trusted: 1 });
    addSkeletons(store, name, spelling);
  });
}

export function addSkeletons(store: Store, name: string, spelling: string): void {
  for (const skeleton of skeletonsOf(spelling)) store.insert("skeletons", { skeleton, name });
}

/** Another trusted name that this spelling could be taken for. */
export function lookAlikeOf(store: Store, name: string, spelling: string): string | undefined {
  return store.column<string>(
    "SELECT name FROM skeletons WHERE skeleton = ? AND name != ?",
    skeletonOf(spelling),
    name,
  )[0];
}

export function distrustOtherKeys(store: Store, name: string, key: string): void {
  store.run("UPDATE pins SET is_trusted = 0 WHERE name = ? AND key != ?", name, key);
}
