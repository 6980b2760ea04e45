import { referenceTo } from "../protocol/control.ts";
import type { Migration } from "./migrate.ts";
import { addSkeletons } from "./pins.ts";
import { getRecord, setRecord } from "./records.ts";
import { INDEXES, TABLES } from "./schema.ts";
import type { Store } from "./store.ts";

// Version 1 to 2. Every table gets a new name or new columns, so each statement of a version 1 process that is still
// running fails, and changes nothing. Messages keep their numbers, so the search index stays as it is.

const OLD_TABLES =
  `state buses members packets messages also_on pruned deliveries fragments deferred outbox outbox_bodies
  processes sessions names keys warnings`.split(/\s+/);
const ROWS_PER_STEP = 25_000;

const SMALL_TABLES = `
INSERT INTO buses (id, endpoint, topic) SELECT id, endpoint, topic FROM v1_buses;
INSERT INTO members (id, bus, key, profile, buses, routed_for, is_retired, joining, backlog_end, unread, is_muted,
    is_greeted, warned_to, owes, stream, seq, published_seq)
  SELECT id, bus, key, json_remove(profile, '$.authEnv', '$.isUnfinished'), buses,
    (SELECT value ->> '$' FROM v1_state s WHERE s.key = 'routed:' || m.id), json_array_length(profile, '$.filters') = 0,
    json_object('clock', 'host', 'joinedTime', created_at / 1000, 'setupTime', coalesce(setup_at, 0) / 1000),
    iif(setup_at IS NULL, 0, NULL), unread, muted > 0, EXISTS (SELECT 1 FROM v1_state s WHERE s.key = 'mark:greeted:' || m.id),
    warned_to, coalesce(owes, 'hello'), stream, seq, published_seq FROM v1_members m;
INSERT INTO sessions (key, member, harness, pid, is_fallback, started_at, used_at, hops, is_muted)
  SELECT key, member, harness, pid, fallback > 0, started_at, nullif(used_at, 0), hops, muted > 0 FROM v1_sessions;
INSERT INTO roster (bus, key, name, seen_time, listening_time, about)
  SELECT bus, key, name, CAST(seen_at AS INT), CAST(listening_at AS INT), about FROM v1_names;
INSERT INTO pins (name, key, is_trusted, seen_at) SELECT name, key, trusted > 0, seen_at FROM v1_keys;
INSERT INTO also_on (message, bus) SELECT message, bus FROM v1_also_on;
INSERT INTO pruned (id, pruned_at) SELECT id, pruned_at FROM v1_pruned;
INSERT INTO warnings (n, kind, key, bus, member, added_at, text)
  SELECT n, coalesce(substr(key, 1, instr(key, ':') - 1), 'store'), substr(key, instr(key, ':') + 1), bus, member, at, text FROM v1_warnings;

INSERT INTO part_sets (bus, set_key, message_id, size, touched_at, is_shown)
  SELECT bus, set_key, message_id, count(*), CAST(max(touched_at) AS INT), min(shown) FROM v1_fragments GROUP BY 1, 2, 3;
INSERT INTO parts (part_set, part, packet, trust)
  SELECT id, part, packet, trust FROM v1_fragments JOIN part_sets USING (bus, set_key, message_id);
INSERT INTO scheduled (bus, id, time) SELECT bus, id, CAST(packet ->> 'time' AS INT) FROM v1_deferred WHERE kind = 'scheduled';
INSERT INTO missing_bodies (message, bus, state, parts, failures, asks, due_at)
  SELECT n, d.bus, 'fetching', coalesce(remote ->> 'parts', 1), 0, 0, 0 FROM v1_deferred d JOIN v1_messages USING (id)
  WHERE kind = 'fetch' ON CONFLICT DO NOTHING;

INSERT INTO records (kind, key, value)
  SELECT 'topic', substr(key, 8), json_object('polledAt', value ->> 'polledAt',
    'cursor', json_object('state', 'settled', 'id', nullif(value ->> 'id', 'all'))) FROM v1_state WHERE key GLOB 'cursor:*'
  UNION ALL SELECT 'server', id, json_set(coalesce((SELECT json_remove(value, '$.controlDenied', '$.pingedAt') FROM v1_state WHERE key = 'server:' || id), '{}'),
    '$.hasWorked', json('true')) FROM v1_buses WHERE EXISTS (SELECT 1 FROM v1_state WHERE key GLOB 'cursor:' || id || ':*')
  UNION ALL SELECT 'refusal', substr(key, 9), value FROM v1_state WHERE key GLOB 'refusal:*'
  UNION ALL SELECT 'jsonl', substr(key, 7), value FROM v1_state WHERE key GLOB 'jsonl:*'
  UNION ALL SELECT 'alreadyWoken', substr(key, 7), value FROM v1_state WHERE key GLOB 'woken:*'
  UNION ALL SELECT 'budget', substr(key, 8, length(key) - 8) || iif(key GLOB '*:1', 'unsigned', 'signed'), value FROM v1_state WHERE key GLOB 'budget:*'
  UNION ALL SELECT 'notifiedTo', substr(key, 15), value FROM v1_state WHERE key GLOB 'mark:notified:*'
  UNION ALL SELECT 'indexedTo', '', value FROM v1_state WHERE key = 'mark:indexed';
`;

/** By old table: the statements that copy the rows whose rowid is above ?1, up to ?2. */
const LARGE_TABLES: Record<string, string[]> = {
  packets: [
    "INSERT INTO packets (n, bus, id, stored_at, raw) SELECT n, bus, id, stored_at, raw FROM v1_packets WHERE n > ?1 AND n <= ?2",
  ],
  messages: [
    `INSERT INTO messages (n, id, wire_id, bus, packet, time, rank, stored_at, sender, sender_key, recipients, subject, priority,
       reply_to, hops, is_question, stream, seq, trust, public_key, digest, body_state, problem, source, body)
     SELECT n, id, id, bus, packet, CAST(time AS INT), rank, stored_at, sender, sender_key, recipients, subject, CAST(priority AS INT),
       reply_to, hops, asks > 0, stream, seq, coalesce(trust, 'unchecked'), public_key, digest,
       CASE WHEN incomplete IS NOT NULL THEN 'partial' WHEN remote IS NOT NULL THEN 'remote' ELSE 'whole' END,
       incomplete, remote, coalesce(CAST(body AS BLOB), x'') FROM v1_messages WHERE n > ?1 AND n <= ?2`,
  ],
  deliveries: [
    `INSERT INTO deliveries (n, message, member, state, time, rank, seq, may_wake, reserved_for, receipt)
     SELECT n, message, member, iif(state = 'unread' AND wake = 'yes' AND ring_at IS NULL, 'previewed', state), CAST(time AS INT),
       rank, seq, wake = 'yes', iif(reserved AND state = 'unread', owner, NULL),
       CASE receipt_due WHEN 1 THEN 'due' WHEN 0 THEN 'sent' ELSE 'none' END FROM v1_deliveries WHERE n > ?1 AND n <= ?2`,
    `INSERT INTO wakes (delivery, message, member, state, created_at, due_at, owner, sent_by, is_signed, hops, rings, tried)
     SELECT n, message, member, CASE WHEN wake = 'hops' THEN 'held' WHEN rings = 0 THEN 'due' WHEN ring_at > 1e14 THEN 'resting' ELSE 'rung' END,
       CAST(time AS INT) * 1000, iif(rings > 0 AND ring_at <= 1e14, CAST(ring_at AS INT), NULL), owner, sent_by, NOT plain, hops, rings, tried
     FROM v1_deliveries WHERE n > ?1 AND n <= ?2 AND +state = 'unread' AND (+ring_at IS NOT NULL OR wake = 'hops')`,
  ],
  outbox: [
    `INSERT INTO outbox (n, id, member, state, created_at, session, title, subject_key, priority, reply_to, hops, is_question,
       is_bulk, stream, seq, skipped, parts, parts_sent, first_time, first_packet, last_packet, packet_time, resends, losses, error, error_code)
     SELECT n, id, member, CASE
         WHEN state = 'published' THEN CASE awaited WHEN 1 THEN 'awaiting' WHEN 2 THEN 'dormant' ELSE 'settled' END
         WHEN state = 'failed' AND awaited = 3 THEN 'abandoned' WHEN error_code = 'usage' THEN 'cancelled' ELSE state END,
       created_at, session, title, matter, priority, reply_to, hops, ask_until IS NOT NULL, bulk, stream, seq, skipped, pages,
       pages_sent, packet_time, packet_id, packet_id, packet_time, resends, resends, error, error_code FROM v1_outbox WHERE n > ?1 AND n <= ?2`,
    `INSERT INTO receipts (id, name, sender, state) SELECT o.id, value ->> 0, value ->> 0, value ->> 1
     FROM v1_outbox o, json_each(o.receipts) WHERE n > ?1 AND n <= ?2 ON CONFLICT DO NOTHING`,
  ],
  outbox_bodies: [
    "INSERT INTO outgoing_bodies (id, body) SELECT id, body FROM v1_outbox_bodies WHERE rowid > ?1 AND rowid <= ?2",
  ],
};

export const toVersion2: Migration = {
  begin(store) {
    // The search index goes on naming `messages`, and must not be looked at while there is no such table.
    store.script("PRAGMA legacy_alter_table = ON");
    for (const table of OLD_TABLES) store.script(`ALTER TABLE ${table} RENAME TO v1_${table}`);
    store.script(TABLES + SMALL_TABLES);
    const sql = `SELECT p.name AS key, coalesce(r.name, p.name) AS name FROM pins p LEFT JOIN roster r ON r.key = p.name WHERE is_trusted`;
    for (const { key, name } of store.all<{ key: string; name: string }>(sql)) addSkeletons(store, key, name);
    const left = Object.keys(LARGE_TABLES).map((table) => ({ table, after: 0, last: lastRow(store, table) }));
    setRecord(store, "migration", "", left);
  },

  step(store) {
    const tables = getRecord(store, "migration", "") ?? [];
    const next = tables.find(({ after, last }) => after < last);
    if (!next) return false;
    const { table, after } = next;
    const end = store.column<number>(
      `SELECT rowid FROM v1_${table} WHERE rowid > ? ORDER BY rowid LIMIT 1 OFFSET ?`,
      after,
      ROWS_PER_STEP,
    )[0];
    next.after = end ?? next.last;
    for (const sql of LARGE_TABLES[table] ?? []) store.run(sql, after, next.after);
    if (table === "outbox") addReferences(store, after, next.after);
    setRecord(store, "migration", "", tables);
    return true;
  },

  finish(store) {
    // A number is never used twice, even if its row was pruned.
    store.script(`DELETE FROM sqlite_sequence WHERE name NOT GLOB 'v1_*';
      INSERT INTO sqlite_sequence SELECT substr(name, 4), seq FROM sqlite_sequence`);
    setRecord(store, "migration", "", undefined);
    store.forgetStatements();
    store.script(OLD_TABLES.map((table) => `DROP TABLE v1_${table};`).join("") + INDEXES);
  },

  progress(store) {
    const tables = getRecord(store, "migration", "") ?? [];
    const sum = (field: "after" | "last"): number => tables.reduce((total, table) => total + table[field], 0);
    // Building the indexes at the end takes about a third as long as the copying.
    return { done: sum("after"), total: Math.ceil(sum("last") * 1.3) + 1 };
  },
};

function lastRow(store: Store, table: string): number {
  return store.column<number | null>(`SELECT max(rowid) FROM v1_${table}`)[0] ?? 0;
}

function addReferences(store: Store, after: number, last: number): void {
  const sql =
    "SELECT o.n, id, public_key, digest FROM v1_outbox o JOIN v1_messages USING (id) WHERE o.n > ? AND o.n <= ?";
  for (const row of store.all<{ n: number; id: string; public_key: string; digest: string }>(sql, after, last)) {
    store.update("outbox", { n: row.n }, { reference: referenceTo(row.public_key, row.id, row.digest) });
  }
}
