import { MiB } from "../base/files.ts";
import { DAY, toSeconds } from "../base/time.ts";
import { SIGNATURE_LIFE } from "../protocol/signature.ts";
import { getRecord, setRecord } from "./records.ts";
import { indexBatch, markWordsOutdated } from "./search.ts";
import type { Store } from "./store.ts";
import { addWarning } from "./warnings.ts";

export const MAX_STORE_BYTES = 2 * 1024 * MiB;
const KEEP_FOR = SIGNATURE_LIFE;
/** However far the clock has jumped ahead, one run takes at most this much more of the oldest history. */
const LONGEST_STEP = 7 * DAY;
/** Unread mail is never pruned, but it cannot push history below this share of the limit. */
const HISTORY_SHARE = 0.25;
const BATCH = 2000;
const WARNINGS_KEPT = 1000;

const IS_PRUNABLE = `NOT EXISTS (SELECT 1 FROM deliveries WHERE message = m.n AND +state IN ('unread', 'previewed'))
  AND n NOT IN (SELECT message FROM missing_bodies)`;
/** In proportion to the room that a message takes, with its packet and its rows in other tables. */
const WEIGHT = "500 + length(body) + coalesce((SELECT length(p.packed) FROM packed_bodies p WHERE hash = m.packed), 0)";

/** Removes what is too old, and then the oldest while the store is too big. Each step is one short transaction. */
export function* prune(store: Store, maxBytes = MAX_STORE_BYTES): Generator<void> {
  const horizon = moveHorizon(store);
  while (pruneBatch(store, horizon, horizon, BATCH) > 0) yield;
  tidy(store, horizon);
  if (usedBytes(store) > maxBytes) yield* pruneForRoom(store, horizon, maxBytes);
  while (store.column<number>("PRAGMA freelist_count")[0] && vacuumStep(store)) yield;
}

function* pruneForRoom(store: Store, horizon: number, maxBytes: number): Generator<void> {
  const sql = `SELECT count(*) AS rows, total(${WEIGHT}) AS whole, total(iif(${IS_PRUNABLE}, 0, ${WEIGHT})) AS kept FROM messages m`;
  const { rows = 0, whole = 0, kept = 0 } = store.get<Record<string, number>>(sql) ?? {};
  const used = usedBytes(store);
  const target = Math.max(maxBytes, (used * kept) / (whole || 1) + maxBytes * HISTORY_SHARE);
  const warn = (key: string, text: string): void =>
    addWarning(store, { kind: "store", key: `${key}:${Math.floor(store.clock.now() / DAY)}`, text });
  const limit = `its limit of ${Math.round(maxBytes / MiB)} MiB`;
  for (let excess = used - target; excess > 0; excess = usedBytes(store) - target) {
    // Bodies differ in size a thousandfold, so small steps keep us from taking more than is needed.
    const step = Math.min(Math.ceil((excess * (rows || 1)) / used / 2), BATCH / 100);
    if (pruneBatch(store, Number.MAX_SAFE_INTEGER, horizon, step) === 0) break;
    warn("pruned", `The store has reached ${limit}, so its oldest history was removed. Unread mail is kept.`);
    yield;
  }
  if (usedBytes(store) > maxBytes)
    warn("full", `Unread mail keeps the store over ${limit}. Read it, or run \`ntfy-bus inbox --clear\`.`);
}

function moveHorizon(store: Store): number {
  const now = store.clock.now();
  const last = getRecord(store, "pruneHorizon", "");
  const step = last ? Math.min(Math.max(now - last.movedAt, 0), LONGEST_STEP) : 0;
  const before = last ? Math.max(last.before, Math.min(now - KEEP_FOR, last.before + step)) : now - KEEP_FOR;
  // A horizon that was set by a clock that was ahead comes back with the clock.
  setRecord(store, "pruneHorizon", "", { before: Math.min(before, now), movedAt: now });
  return Math.min(before, now - KEEP_FOR);
}

/** Removes up to `limit` messages, and what only they needed. Gives the number of rows. */
function pruneBatch(store: Store, before: number, horizon: number, limit: number): number {
  const rows = store.write(
    () =>
      pruneMessages(store, before, limit) +
      prunePackets(store, before, BATCH) +
      pruneOutbox(store, before, horizon, BATCH),
  );
  if (store.has("SELECT 1 FROM outdated_words")) indexBatch(store);
  return rows;
}

function usedBytes(store: Store): number {
  const sql =
    "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
  return store.column<number>(sql)[0] ?? 0;
}

/** Gives whether any room went back to the file system. */
function vacuumStep(store: Store): boolean {
  const pages = (): number | undefined => store.column<number>("PRAGMA page_count")[0];
  const before = pages();
  store.write(() => store.all(`PRAGMA incremental_vacuum(${BATCH})`));
  return pages() !== before;
}

/** Each leaves its id behind, so that a replay cannot make it unread again. Not so one whose sender may yet complete it. */
function pruneMessages(store: Store, before: number, limit: number): number {
  const [firstKept = Number.MAX_SAFE_INTEGER] = store.column<number>(
    "SELECT n FROM messages WHERE stored_at >= ? LIMIT 1",
    before,
  );
  const sql = `SELECT n, id, packed, digest IS NOT NULL AND body_state = 'partial' AS is_owed
    FROM messages m WHERE n < ? AND ${IS_PRUNABLE} LIMIT ?`;
  const rows = store.all<{ n: number; id: string; packed: string | null; is_owed: number }>(sql, firstKept, limit);
  for (const { n, id, packed, is_owed } of rows) {
    markWordsOutdated(store, n);
    if (!is_owed) store.insert("pruned", { id, pruned_at: store.clock.now() });
    for (const table of ["deliveries", "also_on", "missing_bodies"])
      store.run(`DELETE FROM ${table} WHERE message = ?`, n);
    store.run("DELETE FROM messages WHERE n = ?", n);
    if (packed)
      store.run(
        "DELETE FROM packed_bodies WHERE hash = ?1 AND NOT EXISTS (SELECT 1 FROM messages WHERE packed = ?1)",
        packed,
      );
  }
  return rows.length;
}

/** A packet stays for as long as its message does, since it may be needed to check that. */
function prunePackets(store: Store, before: number, limit: number): number {
  const sql = `DELETE FROM packets WHERE n IN (SELECT n FROM packets ORDER BY n LIMIT ?) AND stored_at < ?
               AND n < coalesce((SELECT packet FROM messages m WHERE ${IS_PRUNABLE} LIMIT 1), n + 1)`;
  return store.run(sql, limit, before);
}

/** For room, it takes only what has gone from the messages too, and nothing that may yet be sent again. */
function pruneOutbox(store: Store, before: number, horizon: number, limit: number): number {
  const sql = `SELECT id FROM outbox o WHERE created_at < ?1 AND state NOT IN ('queued', 'resending') AND (created_at < ?2
    OR state IN ('settled', 'dormant') AND NOT EXISTS (SELECT 1 FROM messages WHERE id = o.id))
    AND (state NOT IN ('awaiting', 'abandoned') OR first_time < (SELECT time - ?4 FROM messages ORDER BY n DESC LIMIT 1)) LIMIT ?3`;
  // Mail that was queued while our clock was far behind only looks old, so what has no receipt yet goes by the server's.
  const ids = store.column<string>(sql, before, horizon, limit, toSeconds(KEEP_FOR));
  for (const id of ids) {
    for (const table of ["outbox", "outgoing_bodies", "receipts", "requests"])
      store.run(`DELETE FROM ${table} WHERE id = ?`, id);
  }
  return ids.length;
}

function tidy(store: Store, horizon: number): void {
  const daysAgo = (days: number): number => horizon + KEEP_FOR - days * DAY;
  store.write(() => {
    store.run("DELETE FROM pruned WHERE pruned_at < ?", horizon);
    store.run("DELETE FROM part_sets WHERE touched_at < ? AND is_shown", daysAgo(7));
    store.run("DELETE FROM parts WHERE part_set NOT IN (SELECT id FROM part_sets)");
    store.run(
      `DELETE FROM warnings WHERE added_at < ? OR n IN (SELECT n FROM
         (SELECT n, row_number() OVER (PARTITION BY kind ORDER BY n DESC) AS place FROM warnings) WHERE place > ?)`,
      daysAgo(30),
      WARNINGS_KEPT,
    );
    store.run(
      "DELETE FROM sessions WHERE coalesce(used_at, started_at) < ? AND key NOT IN (SELECT coalesce(session, '') FROM residents)",
      daysAgo(30),
    );
    store.run("DELETE FROM roster WHERE seen_time < ?", toSeconds(horizon));
    store.run("DELETE FROM streams WHERE seen_at < ?", horizon);
    store.run("DELETE FROM job_failures WHERE failed_at < ?", daysAgo(1));
  });
}
