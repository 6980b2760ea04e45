import { DAY } from "../base/time.ts";
import { AWAITED } from "./receipts.ts";
import { unindex } from "./search.ts";
import type { Store } from "./store.ts";

export const KEEP_FOR = 90 * DAY;
const MAX_STORE_BYTES = 2 * 1024 ** 3;
const BATCH = 2000;

/** Removes one batch of what is too old, or of the oldest while the store is too big. True if there may be more. */
export function pruneBatch(store: Store, maxBytes = MAX_STORE_BYTES): boolean {
  return store.write(() => {
    const now = Date.now();
    const isTooBig = usedBytes(store) > maxBytes;
    const before = isTooBig ? now + 1 : now - KEEP_FOR;
    // Bodies differ in size a thousandfold, so small steps keep us from taking more than is needed.
    const limit = isTooBig ? BATCH / 20 : BATCH;
    const removed = [pruneMessages, prunePackets, pruneOutbox].reduce(
      (sum, prune) => sum + prune(store, before, limit),
      0,
    );
    if (removed > 0) return true;
    store.run("DELETE FROM pruned WHERE pruned_at < ?", now - KEEP_FOR);
    store.run("DELETE FROM fragments WHERE touched_at < ? AND shown", now - 7 * DAY);
    store.run("DELETE FROM warnings WHERE at < ? OR n < (SELECT max(n) - 1000 FROM warnings)", now - 30 * DAY);
    store.run(
      "DELETE FROM sessions WHERE max(started_at, used_at) < ? AND key NOT IN (SELECT coalesce(session, '') FROM processes)",
      now - 30 * DAY,
    );
    store.run("DELETE FROM names WHERE seen_at < ?", (now - KEEP_FOR) / 1000);
    store.run("DELETE FROM state WHERE key GLOB 'stream:*' AND value ->> 'seenAt' < ?", now - KEEP_FOR);
    store.all("PRAGMA incremental_vacuum");
    return false;
  });
}

function usedBytes(store: Store): number {
  const sql = `SELECT (page_count - freelist_count) * page_size AS bytes
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
  return store.get<{ bytes: number }>(sql)?.bytes ?? 0;
}

/** Each leaves its id behind, so that a replay cannot make it unread again. */
function pruneMessages(store: Store, before: number, limit: number): number {
  const firstKept = store.get<{ n: number }>("SELECT n FROM messages WHERE stored_at >= ? LIMIT 1", before)?.n;
  const rows = store.all<{ n: number; id: string }>(
    `SELECT n, id FROM messages m WHERE n < ?
     AND NOT EXISTS (SELECT 1 FROM deliveries WHERE message = m.n AND +state = 'unread')
     AND id NOT IN (SELECT id FROM deferred) LIMIT ?`,
    firstKept ?? Number.MAX_SAFE_INTEGER,
    limit,
  );
  for (const { n, id } of rows) {
    unindex(store, n);
    store.run("INSERT OR REPLACE INTO pruned VALUES (?, ?)", id, Date.now());
    store.run("DELETE FROM deliveries WHERE message = ?", n);
    store.run("DELETE FROM also_on WHERE message = ?", n);
    store.run("DELETE FROM messages WHERE n = ?", n);
  }
  return rows.length;
}

function prunePackets(store: Store, before: number, limit: number): number {
  // A message that has not been verified yet still needs its packet.
  const needed = store.get<{ packet: number }>("SELECT packet FROM messages WHERE trust IS NULL LIMIT 1")?.packet;
  const sql = `DELETE FROM packets WHERE n IN (SELECT n FROM packets ORDER BY n LIMIT ?) AND stored_at < ? AND n < ?`;
  return store.run(sql, limit, before, needed ?? Number.MAX_SAFE_INTEGER);
}

/** For room, it takes only what has gone from the messages too, and nothing that may yet be sent again. */
function pruneOutbox(store: Store, before: number, limit: number): number {
  const sql = `SELECT id FROM outbox o WHERE created_at < ?1 AND state NOT IN ('queued', 'resending') AND (created_at < ?2
    OR state = 'published' AND awaited != ?3 AND NOT EXISTS (SELECT 1 FROM messages WHERE id = o.id)) LIMIT ?4`;
  const rows = store.all<{ id: string }>(sql, before, Date.now() - KEEP_FOR, AWAITED.yes, limit);
  for (const { id } of rows) {
    store.run("DELETE FROM outbox WHERE id = ?", id);
    store.run("DELETE FROM outbox_bodies WHERE id = ?", id);
  }
  return rows.length;
}
