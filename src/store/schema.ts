import { TRUSTS } from "../protocol/signature.ts";

export const LINKS = ["connecting", "live", "polling", "down"] as const;
export const OUTGOING_STATES = [
  "queued",
  "awaiting",
  "dormant",
  "resending",
  "settled",
  "abandoned",
  "failed",
  "cancelled",
] as const;
export const DELIVERY_STATES = ["unread", "previewed", "read", "history", "withheld"] as const;
export const RECEIPT_STATES = ["none", "due", "sent"] as const;
export const WAKE_STATES = ["due", "deferred", "rung", "resting", "held"] as const;
export const BODY_STATES = ["whole", "remote", "partial", "unsupported"] as const;
export const MISSING_BODY_STATES = ["fetching", "lacking", "asked"] as const;
export const OWED = ["nothing", "hello", "missed"] as const;

const oneOf = (column: string, values: readonly string[], more = "NOT NULL"): string =>
  `${column} TEXT ${more} CHECK (${column} IN (${values.map((value) => `'${value}'`)}))`;
const flag = (column: string): string => `${column} INT NOT NULL DEFAULT 0 CHECK (${column} IN (0, 1))`;

/**
 * A column that ends in `_at` is milliseconds by this host's clock. One that is or ends in `time` is seconds by the
 * server's. The row types beside each table's queries explain the columns.
 */
export const TABLES = `
CREATE TABLE records (kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, UNIQUE (kind, key)) STRICT;

CREATE TABLE buses (
  id INTEGER PRIMARY KEY, endpoint TEXT NOT NULL, topic TEXT NOT NULL,
  leader INT, ${oneOf("link", LINKS, "")}, link_at INT, link_error TEXT
) STRICT;
CREATE TABLE job_failures (bus INT NOT NULL, job TEXT NOT NULL, error TEXT NOT NULL, failed_at INT NOT NULL, UNIQUE (bus, job)) STRICT;

CREATE TABLE members (
  id INTEGER PRIMARY KEY, bus INT NOT NULL, key TEXT NOT NULL, profile TEXT NOT NULL, buses TEXT NOT NULL,
  routed_for TEXT, ${flag("is_retired")}, joining TEXT NOT NULL, backlog_end INT,
  unread INT NOT NULL DEFAULT 0, ${flag("is_muted")}, ${flag("is_greeted")}, warned_to INT NOT NULL DEFAULT 0,
  ${oneOf("owes", OWED, "NOT NULL DEFAULT 'nothing'")},
  stream TEXT NOT NULL, seq INT NOT NULL DEFAULT 0, published_seq INT NOT NULL DEFAULT 0,
  publisher_turn INT NOT NULL DEFAULT 0, publisher_at INT
) STRICT;
CREATE TABLE residents (
  slot INTEGER PRIMARY KEY, pid INT NOT NULL, member INT NOT NULL, role TEXT NOT NULL, session TEXT,
  started_at INT NOT NULL, heartbeat_at INT NOT NULL
) STRICT;
CREATE TABLE sessions (
  key TEXT NOT NULL, member INT NOT NULL, harness TEXT NOT NULL, pid INT, ${flag("is_fallback")},
  started_at INT NOT NULL, used_at INT, hops INT NOT NULL DEFAULT 0, ${flag("is_muted")}, UNIQUE (key, member)
) STRICT;

CREATE TABLE roster (
  bus INT NOT NULL, key TEXT NOT NULL, name TEXT NOT NULL, seen_time INT NOT NULL, listening_time INT, about TEXT,
  ${flag("confirms")}, UNIQUE (bus, key)
) STRICT;
CREATE TABLE pins (name TEXT NOT NULL, key TEXT NOT NULL, ${flag("is_trusted")}, seen_at INT NOT NULL, UNIQUE (name, key)) STRICT;
CREATE TABLE skeletons (skeleton TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (skeleton, name)) STRICT;

CREATE TABLE packets (n INTEGER PRIMARY KEY AUTOINCREMENT, bus INT NOT NULL, id TEXT NOT NULL, stored_at INT NOT NULL, raw TEXT) STRICT;
CREATE TABLE scheduled (bus INT NOT NULL, id TEXT NOT NULL, time INT NOT NULL, UNIQUE (bus, id)) STRICT;
CREATE TABLE streams (
  id INTEGER PRIMARY KEY, bus INT NOT NULL, public_key TEXT NOT NULL, stream TEXT NOT NULL, sender TEXT NOT NULL,
  ranges TEXT NOT NULL, ${flag("has_new_hole")}, seen_at INT NOT NULL, UNIQUE (bus, stream, public_key)
) STRICT;
CREATE TABLE part_sets (
  id INTEGER PRIMARY KEY, bus INT NOT NULL, set_key TEXT NOT NULL, message_id TEXT NOT NULL,
  size INT NOT NULL DEFAULT 0, touched_at INT NOT NULL, ${flag("is_shown")}, UNIQUE (bus, set_key, message_id)
) STRICT;
CREATE TABLE parts (
  part_set INT NOT NULL, part INT NOT NULL, packet TEXT NOT NULL, ${oneOf("trust", TRUSTS)}, sequence_id TEXT, UNIQUE (part_set, part)
) STRICT;

CREATE TABLE messages (
  n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, wire_id TEXT NOT NULL, bus INT NOT NULL, packet INT,
  ${flag("is_resend")}, time INT NOT NULL, rank INT, stored_at INT NOT NULL,
  sender TEXT NOT NULL, sender_key TEXT NOT NULL, recipients TEXT NOT NULL, subject TEXT NOT NULL, priority INT NOT NULL,
  reply_to TEXT, hops INT NOT NULL, ${flag("is_question")}, stream TEXT, seq INT, sequence_id TEXT, ${flag("is_withdrawn")},
  ${oneOf("trust", [...TRUSTS, "unchecked"])}, public_key TEXT, digest TEXT, extras TEXT,
  ${oneOf("body_state", BODY_STATES)}, problem TEXT, source TEXT, packed TEXT, body BLOB NOT NULL
) STRICT;
CREATE TABLE packed_bodies (hash TEXT NOT NULL UNIQUE, packed BLOB NOT NULL) STRICT;
CREATE TABLE missing_bodies (
  message INTEGER PRIMARY KEY, bus INT NOT NULL, ${oneOf("state", MISSING_BODY_STATES)}, parts INT NOT NULL,
  failures INT NOT NULL, asks INT NOT NULL, due_at INT NOT NULL
) STRICT;
CREATE TABLE also_on (message INT NOT NULL, bus INT NOT NULL, UNIQUE (message, bus)) STRICT;
CREATE TABLE pruned (id TEXT NOT NULL UNIQUE, pruned_at INT NOT NULL) STRICT;
CREATE TABLE outdated_words (n INTEGER PRIMARY KEY, subject TEXT NOT NULL, body BLOB NOT NULL) STRICT;

CREATE TABLE deliveries (
  n INTEGER PRIMARY KEY AUTOINCREMENT, message INT NOT NULL, member INT NOT NULL, ${oneOf("state", DELIVERY_STATES)},
  time INT NOT NULL, rank INT NOT NULL, seq INT, ${flag("may_wake")}, reserved_for TEXT, previewed_at INT,
  read_to INT NOT NULL DEFAULT 0, ${oneOf("receipt", RECEIPT_STATES)}
) STRICT;
CREATE TABLE wakes (
  delivery INTEGER PRIMARY KEY, message INT NOT NULL, member INT NOT NULL, ${oneOf("state", WAKE_STATES)},
  created_at INT NOT NULL, due_at INT, owner TEXT, sent_by TEXT, ${flag("is_signed")}, hops INT NOT NULL,
  rings INT NOT NULL, tried TEXT NOT NULL, CHECK ((due_at IS NOT NULL) = (state IN ('deferred', 'rung')))
) STRICT;
CREATE TABLE failure_wakes (id TEXT NOT NULL UNIQUE, member INT NOT NULL, failed_at INT NOT NULL) STRICT;

CREATE TABLE outbox (
  n INTEGER PRIMARY KEY, id TEXT NOT NULL, member INT NOT NULL, ${oneOf("state", OUTGOING_STATES)},
  created_at INT NOT NULL, session TEXT, title TEXT NOT NULL, subject_key TEXT NOT NULL, priority INT NOT NULL,
  reply_to TEXT, hops INT NOT NULL, ${flag("is_question")}, ${flag("is_bulk")},
  stream TEXT, seq INT, skipped INT, reference TEXT, parts INT, parts_sent INT NOT NULL DEFAULT 0,
  first_time INT, first_packet TEXT, last_packet TEXT, packet_time INT, ${flag("is_seen")},
  resends INT NOT NULL DEFAULT 0, losses INT NOT NULL DEFAULT 0, error TEXT, error_code TEXT
) STRICT;
-- Apart, because SQLite rewrites a whole row for each update.
CREATE TABLE outgoing_bodies (id TEXT NOT NULL, body BLOB NOT NULL) STRICT;
CREATE TABLE waiting_asks (id TEXT NOT NULL UNIQUE, until_at INT NOT NULL) STRICT;
CREATE TABLE inbound_receipts (
  n INTEGER PRIMARY KEY, bus INT NOT NULL, sender TEXT NOT NULL, ${oneOf("trust", TRUSTS)}, time INT NOT NULL,
  ${flag("is_first")}, body TEXT NOT NULL
) STRICT;
CREATE TABLE receipts (
  id TEXT NOT NULL, name TEXT NOT NULL, sender TEXT NOT NULL, ${oneOf("state", ["delivered", "read"])}, UNIQUE (id, name, sender)
) STRICT;
CREATE TABLE requests (id TEXT NOT NULL, sender TEXT NOT NULL, times INT NOT NULL, UNIQUE (id, sender)) STRICT;

CREATE TABLE warnings (
  n INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, key TEXT, bus INT, member INT, added_at INT NOT NULL,
  text TEXT NOT NULL, UNIQUE (kind, key)
) STRICT;
`;

/** Apart from the tables, because a migration fills those first. */
export const INDEXES = `
CREATE UNIQUE INDEX packets_by_id ON packets (id, bus);
CREATE INDEX streams_with_holes ON streams (bus) WHERE has_new_hole;
CREATE INDEX part_sets_by_age ON part_sets (bus, set_key, touched_at);
CREATE INDEX part_sets_unshown ON part_sets (bus, touched_at) WHERE NOT is_shown;
CREATE INDEX parts_by_sequence_id ON parts (sequence_id) WHERE sequence_id IS NOT NULL;
CREATE UNIQUE INDEX messages_by_id ON messages (id);
CREATE INDEX messages_by_question ON messages (reply_to) WHERE reply_to IS NOT NULL;
CREATE INDEX messages_by_sequence_id ON messages (sequence_id) WHERE sequence_id IS NOT NULL;
CREATE INDEX messages_by_source ON messages (source) WHERE source IS NOT NULL;
CREATE INDEX messages_by_packed ON messages (packed) WHERE packed IS NOT NULL;
CREATE INDEX missing_bodies_by_state ON missing_bodies (bus, state, due_at);
CREATE UNIQUE INDEX deliveries_by_message ON deliveries (message, member);
CREATE INDEX deliveries_by_state ON deliveries (member, state, time, rank, seq);
CREATE INDEX deliveries_reserved ON deliveries (member) WHERE reserved_for IS NOT NULL;
CREATE INDEX deliveries_unconfirmed ON deliveries (member) WHERE receipt = 'due';
CREATE INDEX wakes_by_state ON wakes (member, state, due_at);
CREATE UNIQUE INDEX outbox_by_id ON outbox (id);
CREATE INDEX outbox_by_reference ON outbox (reference) WHERE reference IS NOT NULL;
CREATE INDEX outbox_by_subject ON outbox (subject_key);
CREATE INDEX outbox_pending ON outbox (member, is_bulk) WHERE state IN ('queued', 'resending');
CREATE INDEX outbox_unsettled ON outbox (state, is_seen, packet_time) WHERE state != 'settled';
CREATE UNIQUE INDEX outgoing_bodies_by_id ON outgoing_bodies (id);
CREATE INDEX receipts_by_alias ON receipts (name) WHERE name != sender;
`;

/** Derived from `messages`, and holds no copy of the text. */
export const SEARCH_INDEX = `
CREATE VIRTUAL TABLE words USING fts5 (
  subject, body, content = 'messages', content_rowid = 'n', columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
);`;
