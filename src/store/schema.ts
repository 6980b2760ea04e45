export const SCHEMA_VERSION = 1;

/** Times are milliseconds by this host's clock, except `time` and those of `names`: seconds by the server's. */
export const SCHEMA = `
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;

CREATE TABLE buses (id INTEGER PRIMARY KEY, endpoint TEXT, topic TEXT, holder INT, link TEXT, link_since INT, error TEXT);

CREATE TABLE members (
  id INTEGER PRIMARY KEY, bus INT, key TEXT, profile TEXT, buses TEXT, created_at INT, setup_at INT,
  unread INT DEFAULT 0, muted INT DEFAULT 0, stream TEXT, seq INT DEFAULT 0, published_seq INT DEFAULT 0,
  warned_to INT DEFAULT 0, owes TEXT
);

CREATE TABLE packets (n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT, bus INT, stored_at INT, raw TEXT, UNIQUE (id, bus));

CREATE TABLE messages (
  n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, bus INT, packet INT, time INT, rank INT, stored_at INT,
  sender TEXT, sender_key TEXT, recipients TEXT, subject TEXT, priority INT, reply_to TEXT, hops INT, asks INT,
  stream TEXT, seq INT, trust TEXT, public_key TEXT, digest TEXT, incomplete TEXT, remote TEXT, body BLOB
);
CREATE INDEX answers ON messages (reply_to) WHERE reply_to IS NOT NULL;
CREATE TABLE also_on (message INT, bus INT, PRIMARY KEY (message, bus)) WITHOUT ROWID;
CREATE TABLE pruned (id TEXT PRIMARY KEY, pruned_at INT) WITHOUT ROWID;

CREATE TABLE deliveries (
  n INTEGER PRIMARY KEY AUTOINCREMENT, message INT, member INT, state TEXT, time INT, rank INT, seq INT, wake TEXT,
  plain INT, hops INT, sent_by TEXT, owner TEXT, reserved INT, rings INT DEFAULT 0, tried TEXT DEFAULT '[]',
  ring_at INT, receipt_due INT, UNIQUE (message, member)
);
CREATE INDEX inbox ON deliveries (member, state, time, rank, seq);
CREATE INDEX ringing ON deliveries (member, ring_at) WHERE ring_at IS NOT NULL;
CREATE INDEX unusual ON deliveries (member) WHERE state = 'unread' AND (reserved OR wake = 'hops');
CREATE INDEX unreceipted ON deliveries (member) WHERE receipt_due;

CREATE TABLE fragments (
  bus INT, set_key TEXT, message_id TEXT, part INT, touched_at INT, shown INT DEFAULT 0, packet TEXT, trust TEXT,
  PRIMARY KEY (bus, set_key, message_id, part)
) WITHOUT ROWID;
CREATE TABLE deferred (
  bus INT, kind TEXT, id TEXT, due_at INT, attempts INT DEFAULT 0, packet TEXT, PRIMARY KEY (bus, kind, id)
) WITHOUT ROWID;

CREATE TABLE outbox (
  n INTEGER PRIMARY KEY, id TEXT UNIQUE, member INT, state TEXT, created_at INT, touched_at INT, session TEXT,
  title TEXT, matter TEXT, priority INT, reply_to TEXT, hops INT, ask_until INT, bulk INT, stream TEXT, seq INT,
  skipped INT, pages_sent INT DEFAULT 0, pages INT, packet_id TEXT, packet_time INT, resends INT DEFAULT 0,
  awaited INT, receipts TEXT DEFAULT '[]', error TEXT, error_code TEXT
);
-- Apart, because SQLite rewrites a whole row for each update.
CREATE TABLE outbox_bodies (id TEXT PRIMARY KEY, body BLOB);
CREATE INDEX pending ON outbox (member, bulk) WHERE state IN ('queued', 'resending');
CREATE INDEX numbered ON outbox (stream, seq);
CREATE INDEX matters ON outbox (matter);
CREATE INDEX awaited ON outbox (awaited, packet_time) WHERE awaited;

CREATE TABLE processes (
  slot INTEGER PRIMARY KEY, pid INT, member INT, role TEXT, session TEXT, started_at INT, beat_at INT
);
CREATE TABLE sessions (
  key TEXT, member INT, harness TEXT, pid INT, fallback INT, started_at INT, used_at INT DEFAULT 0, hops INT DEFAULT 0,
  muted INT DEFAULT 0, PRIMARY KEY (key, member)
) WITHOUT ROWID;

CREATE TABLE names (
  bus INT, key TEXT, name TEXT, seen_at INT, listening_at INT, about TEXT, PRIMARY KEY (bus, key)
) WITHOUT ROWID;
CREATE TABLE keys (name TEXT, key TEXT, trusted INT, seen_at INT, PRIMARY KEY (name, key)) WITHOUT ROWID;
CREATE TABLE warnings (n INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, bus INT, member INT, at INT, text TEXT);

CREATE VIRTUAL TABLE words USING fts5 (
  subject, body, content = 'messages', content_rowid = 'n', columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
);
`;
