import type { Member } from "./members.ts";
import type { MISSING_BODY_STATES } from "./schema.ts";
import type { Store } from "./store.ts";

/** A message whose body is not all here, while there is still hope of it. */
export interface MissingBody {
  message: number;
  bus: number;
  state: (typeof MISSING_BODY_STATES)[number];
  /** How many packets the body takes. */
  parts: number;
  /** Fetches that have failed in a row, and how often its sender has been asked for it. */
  failures: number;
  asks: number;
  due_at: number;
}

export function missingBody(store: Store, message: number): MissingBody | undefined {
  return store.get("SELECT * FROM missing_bodies WHERE message = ?", message);
}

export function saveMissingBody(store: Store, message: number, row: MissingBody | undefined): void {
  store.run("DELETE FROM missing_bodies WHERE message = ?", message);
  if (row) store.insert("missing_bodies", row);
}

/** In order of their time. */
export function missingBodiesIn(store: Store, bus: number, state: MissingBody["state"], limit: number): MissingBody[] {
  return store.all(
    "SELECT * FROM missing_bodies WHERE bus = ? AND state = ? ORDER BY due_at LIMIT ?",
    bus,
    state,
    limit,
  );
}

/** Those of a member's that their sender must publish again, with that sender's key. Each sender's oldest come first. */
export function lackingBodies(store: Store, member: Member): (MissingBody & { public_key: string })[] {
  const sql = `SELECT b.*, public_key FROM missing_bodies b CROSS JOIN deliveries d ON d.message = b.message AND member = ?
               CROSS JOIN messages m ON m.n = b.message WHERE b.bus = ? AND b.state IN ('lacking', 'asked') ORDER BY b.message`;
  return store.all(sql, member.id, member.bus);
}

export function hasLackingBodies(store: Store, bus: number): boolean {
  return store.has("SELECT 1 FROM missing_bodies WHERE bus = ? AND state IN ('lacking', 'asked')", bus);
}
