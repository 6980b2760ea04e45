import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { startProxy } from "../support/proxy.ts";
import { onCleanup, until } from "../support/scratch.ts";

const STATE = ".claude/ntfy-bus";
const STORE = `${STATE}/bus.db`;
const JSONL = ".claude/ntfy-inbox.jsonl";

const subjects = (messages) => messages.map(({ subject }) => subject);
const setAside = (agent) => readdirSync(agent.path(STATE)).filter((name) => /^bus\.db\.corrupt-\d+$/.test(name));

/** Changes the bytes of a store that nobody has open, as a bad disk would. `change` also gets the rows of `sql`. */
function damage(agent, sql, change) {
  const store = new Database(agent.path(STORE));
  const rows = store.query(sql).values().flat();
  store.run("PRAGMA wal_checkpoint(TRUNCATE)");
  store.close();
  const file = readFileSync(agent.path(STORE));
  const before = Buffer.from(file);
  change(file, rows);
  expect(file.equals(before)).toBe(false);
  writeFileSync(agent.path(STORE), file);
}

/** Garbles records of the search index, and leaves the pages that hold them sound. */
function damageIndex(agent, which) {
  damage(agent, `SELECT block FROM words_data WHERE ${which}`, (file, blocks) => {
    for (const block of blocks) {
      for (let at = file.indexOf(block); at >= 0; at = file.indexOf(block, at + 1))
        file.fill(0xff, at, at + block.length);
    }
  });
}

/** Alice's key is pinned if a second Alice, who is all that the server knows of, is not taken for her. */
async function expectPinned(server, bob) {
  await (await host("Alice", server)).send("Bob", "twin", "b");
  expect(await bob.json("inbox", "--limit", "1")).toMatchObject([{ subject: "twin", trust: "new-key" }]);
}

test.each([
  ["words", "id > 10"],
  ["structure", "id = 10"],
])("a search index with damage to its %s is rebuilt, and local mail stays", async (_, which) => {
  const me = await host("Me");
  await me.send("Me", "read", "a zebra");
  await me.ok("inbox");
  await me.send("Me", "unread", "another zebra");
  await me.ok("search", "zebra");
  damageIndex(me, which);
  expect(subjects(await me.json("search", "zebra"))).toEqual(["unread", "read"]);
  expect([subjects(await me.json("inbox")), setAside(me)]).toEqual([["unread"], []]);
});

test("a damaged search index costs neither new mail nor key pins", async () => {
  const server = await startNtfy();
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  await alice.send("Bob", "first", "a zebra");
  await bob.ok("search", "zebra");
  await server.loseCache();
  damageIndex(bob, "id >= 10");
  await server.publish("Ann→Bob: second", "another zebra");
  expect(subjects(await bob.json("search", "zebra"))).toEqual(["second", "first"]);
  await bob.ok("inbox");
  await expectPinned(server, bob);
});

test("from a store with overwritten pages, the other mail, its marks and the pins are salvaged", async () => {
  const server = await startNtfy();
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  await alice.send("Bob", "read", "b");
  await bob.ok("inbox");
  for (let n = 0; n < 30; n++) await server.publish(`Ann→Bob: m${n}`, `${n === 15 ? "victim" : "spared"} `.repeat(200));
  expect((await bob.status()).unread).toBe(30);
  await server.loseCache();

  damage(bob, "PRAGMA page_size", (file, [size]) => {
    for (let start = 0; start < file.length; start += size) {
      const page = file.subarray(start, start + size);
      if (page.includes("victim victim")) page.fill(0xff);
    }
  });

  const first = await bob.run("inbox", "--all", "--limit", "99", "--json");
  expect(first.stderr).toContain(first.code === 0 ? "corrupt" : "Run this again");
  expect(setAside(bob)).toHaveLength(1);
  const { unread } = await bob.status();
  const salvaged = subjects(await bob.json("inbox", "--limit", "99"));
  // A page holds two of them, and damage in the middle must not hide what comes after it.
  expect(salvaged.length).toBeGreaterThanOrEqual(26);
  expect([salvaged[0], salvaged.at(-1), salvaged.length]).toEqual(["m29", "m0", unread]);
  expect(subjects(await bob.json("inbox", "--all", "--limit", "99"))).toContain("read");
  expect((await bob.json("inbox", "--all", "--limit", "99")).filter(({ incomplete }) => incomplete)).toEqual([]);
  await expectPinned(server, bob);
});

test("from a store that has lost its end, mail and pins are salvaged", async () => {
  const server = await startNtfy();
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  await alice.send("Bob", "kept", "b");
  await bob.ok("status");
  await bob.send("Nobody", "at the end", "x".repeat(20_000));
  await server.loseCache();
  const store = new Database(bob.path(STORE));
  store.run("PRAGMA wal_checkpoint(TRUNCATE)");
  store.close();
  truncateSync(bob.path(STORE), statSync(bob.path(STORE)).size - 4096);

  await bob.run("status");
  expect(setAside(bob)).toHaveLength(1);
  expect(await bob.json("inbox")).toMatchObject([{ subject: "kept", body: "b", trust: "verified" }]);
  await expectPinned(server, bob);
});

test("bad lines in the JSONL file stop neither the lines after them nor polling", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  const packet = { time: Math.floor(Date.now() / 1000), event: "message", topic: "agent-bus", message: "b" };
  const faults = [
    { title: null },
    { message: null },
    { priority: null },
    { priority: 2.5 },
    { time: packet.time + 0.5 },
    { tags: 0 },
    { tags: "" },
    { attachment: false },
    { title: "Ann→Carol: \ud800" },
  ];
  const lines = [...faults, { title: "Ann→Bob: from the file" }].map((fields, n) =>
    JSON.stringify({ ...packet, id: `line${n}`, title: "Ann→Carol: s", ...fields }),
  );
  bob.write(JSONL, `${lines.join("\n")}\n`);
  await server.publish("Ann→Bob: from the server", "b");
  expect(subjects(await bob.json("inbox")).sort()).toEqual(["from the file", "from the server"]);
});

test("a JSONL file that cannot be read does not stop polling", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  rmSync(bob.path(JSONL), { force: true });
  mkdirSync(bob.path(`${JSONL}/folder`), { recursive: true });
  await server.publish("Ann→Bob: polled", "b");
  await bob.run("capture", "--once");
  await server.stop();
  expect(subjects(await bob.json("inbox"))).toEqual(["polled"]);
});

test("one identity's missing token stops only its own mail", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const bob = await host("Bob", server);
  const alice = await bob.repo("alice", "Alice");
  alice.configure({ endpoint: server.url, auth_env: { token: "ALICE_TOKEN" } }, alice.cwd);
  const withToken = alice.with({ env: { ALICE_TOKEN: server.token } });
  await withToken.ok("trust");
  await server.stop();
  for (const sender of [withToken, bob])
    expect((await sender.run("send", "Carol", "queued", "b", "--timeout", "0")).code).toBe(6);
  await server.start();

  expect((await bob.ok("inbox")).stdout).toContain("No unread mail");
  await until("Bob's mail to go", async () => (await bob.status()).queued === 0);
  const queued = async () =>
    (await server.messages()).map(({ title }) => title).filter((title) => /queued/.test(title));
  expect(await queued()).toEqual(["Bob→Carol: queued"]);
  await until("Alice's mail to go", async () => (await withToken.status()).queued === 0);
  expect(await queued()).toEqual(["Bob→Carol: queued", "Alice→Carol: queued"]);
});

test("a failed poll for receipts is reported until one works, and stops no mail", async () => {
  const server = await startNtfy();
  let isBroken = false;
  const front = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      const { pathname, search } = new URL(request.url);
      if (isBroken && pathname.endsWith("-ctl/json")) return new Response("", { status: 500 });
      return fetch(server.url + pathname + search, request);
    },
  });
  onCleanup(() => void front.stop(true));
  const alice = await host("Alice", { url: front.url.origin });
  await alice.send("Bob", "s", "b");
  isBroken = true;
  await server.publish("Ann→Alice: mail", "b");
  expect((await alice.ok("sent")).stderr).toContain("500");
  expect((await alice.status()).warnings.join()).toContain("500");
  expect(subjects(await alice.json("inbox"))).toEqual(["mail"]);

  isBroken = false;
  await until("a poll that works", async () => (await alice.ok("sent")).stderr === "");
  expect((await alice.status()).warnings.join()).not.toContain("500");
});

test("a suspended send is passed over, and the rest goes at full speed", async () => {
  const server = await startNtfy();
  const proxy = await startProxy(server);
  const [alice, bob] = [await host("Alice", proxy), await host("Bob", server)];
  const body = "x".repeat(60_000);
  const requests = proxy.requests.length;
  proxy.fault = (kind) => (kind === "publish" ? { stall: 1000 } : undefined);
  const suspended = alice.start(["send", "Bob", "first", body, "--timeout", "60"]);
  await until("its first part", () => proxy.requests.slice(requests).includes("publish"));
  process.kill(suspended.pid, "SIGSTOP");
  proxy.fault = () => undefined;

  // Thirty packets, so there is no time to wait for it before each.
  const second = alice.start(["send", "Bob", "second", body]);
  await until("the second send", () => !second.isRunning, 12_000);
  expect(second.code).toBe(0);
  await alice.send("Bob", "third", body, "--timeout", "2");
  process.kill(suspended.pid, "SIGCONT");
  expect((await suspended.exit()).code).toBe(0);
  expect(await bob.json("inbox")).toMatchObject(["third", "second", "first"].map((subject) => ({ subject, body })));
});

test("a locked store names the process that holds it", async () => {
  const me = await host("Me");
  const store = new Database(me.path(STORE));
  onCleanup(() => store.close());
  store.run("BEGIN IMMEDIATE");
  const { code, stderr } = await me.run("send", "Me", "s", "b");
  expect([code, stderr]).toEqual([1, expect.stringMatching(new RegExp(`\\b${process.pid}\\b`))]);
});
