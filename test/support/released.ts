import { Database } from "bun:sqlite";
import { existsSync, linkSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./binary.ts";
import { Agent, emptyHome } from "./host.ts";

const COMMIT = "47bd801";
const CACHE = join(ROOT, ".cache");
const CACHED = join(CACHE, `released-${COMMIT}`, "ntfy-bus");

export const STORE = ".claude/ntfy-bus/bus.db";

/** The released binary, built once from its commit. */
export function releasedBinary() {
  if (existsSync(CACHED)) return CACHED;
  const archive = Bun.spawnSync(["git", "archive", COMMIT], { cwd: ROOT });
  if (!archive.success) {
    throw new Error(
      `The migration tests build the released commit ${COMMIT}, and git cannot find it (${`${archive.stderr}`.trim()}). ` +
        "Run them in a clone with its whole history: git fetch --unshallow",
    );
  }
  mkdirSync(join(CACHED, ".."), { recursive: true });
  const cwd = mkdtempSync(join(CACHE, "released-source-"));
  try {
    mustRun(["tar", "-xf", "-"], { cwd, stdin: archive.stdout });
    symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
    mustRun([process.execPath, "build/index.ts", join(cwd, "ntfy-bus")], { cwd });
    // Of builds side by side, the first one stays. A running copy would take its replacement for an upgrade.
    linkSync(join(cwd, "ntfy-bus"), CACHED);
  } catch (error) {
    if (error.code !== "EEXIST") throw error;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
  return CACHED;
}

function mustRun(command, options) {
  const { success, stderr } = Bun.spawnSync(command, options);
  if (!success) throw new Error(`The released commit ${COMMIT} could not be built:\n${stderr}`);
}

/** An agent that runs the released binary. */
class Released extends Agent {
  with(changes) {
    const { home, cwd, env } = super.with(changes);
    return new Released(home, cwd, env);
  }

  start(args, options) {
    return super.start(args, { program: releasedBinary(), ...options });
  }

  /** The same place, with the binary under test. */
  upgraded() {
    return new Agent(this.home, this.cwd, this.env);
  }
}

/** A host that the released binary has set up, on a server from `startNtfy`. */
export async function releasedHost(name, server) {
  const agent = new Released(emptyHome().home);
  if (server.token) agent.write(".claude/.env", `NTFY_TOKEN=${server.token}\n`, 0o600);
  await agent.ok("setup", "--agent", name, "--endpoint", server.url, "--no-service");
  return agent;
}

/**
 * Adds `count` copies of the newest message delivered in a released store, each with a packet, a delivery and a place
 * in the search index. Copy N has the subject `grown N` and the word `itemN`, and every tenth is unread.
 */
export function growStore(agent, count) {
  const store = new Database(agent.path(STORE));
  const last = (table) => store.query(`SELECT max(n) AS n FROM ${table}`).get().n;
  const [packets, messages] = [last("packets"), last("messages")];
  const copies = `WITH RECURSIVE copies (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM copies WHERE i < ${count})`;
  const source = `FROM deliveries d CROSS JOIN messages m ON m.n = d.message CROSS JOIN packets p ON p.n = m.packet
    CROSS JOIN copies WHERE d.n = ${last("deliveries")}`;
  // Real ids are random, which is what makes an index on them slow to build.
  const id = "lower(hex(randomblob(8)))";
  const body = "'the build passed on branch ' || (i % 977) || ', please review item' || i";
  const time = `m.time - 1 - (${count} - i) / 10`;
  store.run(`PRAGMA synchronous = OFF; PRAGMA cache_size = -200000; BEGIN;
    ${copies} INSERT INTO packets (n, id, bus, stored_at, raw)
      SELECT ${packets} + i, ${id}, p.bus, p.stored_at, json_set(p.raw, '$.time', ${time}, '$.message', ${body}) ${source};
    UPDATE packets SET raw = json_set(raw, '$.id', id) WHERE n > ${packets};
    ${copies} INSERT INTO messages (n, id, bus, packet, time, stored_at, sender, sender_key, recipients, subject, priority,
        hops, asks, stream, seq, trust, public_key, digest, body)
      SELECT ${messages} + i, ${id}, m.bus, ${packets} + i, ${time}, m.stored_at, sender, sender_key, recipients,
        'grown ' || i, priority, 0, 0, 'grown', i, trust, public_key, hex(randomblob(11)), CAST(${body} AS BLOB) ${source};
    ${copies} INSERT INTO deliveries (message, member, state, time, rank, seq, wake, plain, hops, reserved, ring_at)
      SELECT ${messages} + i, member, iif(i % 10, 'read', 'unread'), ${time}, ${messages} + i, i, wake, plain, 0, 0,
        iif(i % 10, NULL, 0) ${source};
    UPDATE members SET unread = (SELECT count(*) FROM deliveries WHERE member = members.id AND state = 'unread');
    INSERT INTO words (words) VALUES ('rebuild');
    INSERT OR REPLACE INTO state VALUES ('mark:indexed', ${messages + count});
    COMMIT; PRAGMA wal_checkpoint(TRUNCATE)`);
  store.close();
}
