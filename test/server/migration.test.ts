import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { copyFileSync, readdirSync, readlinkSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { randomBytes, seeded } from "../support/random.ts";
import { growStore, releasedBinary, releasedHost, STORE } from "../support/released.ts";
import { until } from "../support/scratch.ts";
import { onTerminal } from "../support/terminal-run.ts";

const GROWN = 200_000;
const BODIES = {
  small: Buffer.from(" naïve\n"),
  parts: Buffer.from("a line of the log\n".repeat(600)),
  binary: randomBytes(seeded(1), 5000),
  bulk: randomBytes(seeded(2), 70_000),
};

const labels = (messages) => messages.map(({ subject, trust }) => `${subject} ${trust}`).sort();
const bodies = (messages) => Object.fromEntries(messages.map((m) => [m.subject, Buffer.from(m.body, m.encoding)]));
const withSubjects = (...subjects) => subjects.map((subject) => ({ subject }));
const setAside = (agent) => readdirSync(dirname(agent.path(STORE))).filter((name) => name.includes("corrupt"));

async function releasedPair(options) {
  const server = await startNtfy(options);
  return { server, alice: await releasedHost("Alice", server), bob: await releasedHost("Bob", server) };
}

async function sendEverySize(sender, to) {
  for (const [subject, body] of Object.entries(BODIES))
    expect((await sender.pipe(body, "send", to, subject, "-")).code).toBe(0);
}

function runSql(path, sql, ...bindings) {
  const database = new Database(path);
  database.run("PRAGMA busy_timeout = 5000");
  expect(database.run(sql, bindings).changes).toBeGreaterThan(0);
  database.close();
}

/** All that an identity can be told of its store. It marks nothing. */
async function report(agent, threadId) {
  const { name, key, unread, queued, waking } = await agent.status();
  return {
    status: { name, key, unread, queued, waking },
    unread: await agent.json("inbox", "--peek"),
    all: await agent.json("inbox", "--all"),
    // Each command tries the queue again, and words the error in its own way.
    sent: (await agent.json("sent")).map(({ error, ...rest }) => (rest.state === "failed" ? { ...rest, error } : rest)),
    thread: await agent.json("thread", threadId),
    found: await agent.json("search", "zebra"),
    names: (await agent.json("who")).map(({ name, version }) => `${name} ${version}`).sort(),
  };
}

test("a released store opens whole, and what was under way in it goes on", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const early = await server.publish("Ann→ALL: history", "b");
  runSql(join(server.dir, "cache.db"), "UPDATE messages SET time = time - 3600 WHERE mid = ?", early.id);
  const [alice, bob] = [await releasedHost("Alice", server), await releasedHost("Bob", server)];
  const carol = await bob.repo("carol", "Carol");
  carol.configure({ require_verified: true }, carol.cwd);
  await carol.ok("trust");

  const question = await bob.send("Alice", "question", "Which zebra?");
  await bob.send("Alice", "delivered", "b");
  await alice.ok("reply", question, "That one");
  await alice.ok("capture", "--once");
  await bob.ok("inbox");
  await bob.ok("search", "zebra");
  const twin = await releasedHost("Alice", server);
  await twin.send("Bob", "twin", "A zebra that is not indexed yet");
  await server.publish("Ann→Carol: withheld", "b");
  await server.publish("Ann→Bob: halves (1/2)", "one;");
  await server.publish("Ann→Bob: scheduled", "b", { delay: "1h" });
  await sendEverySize(alice, "Bob");
  await alice.send("Dave", "for others", "A zebra that is verified only when it is shown");
  await bob.ok("wake", "off");
  await bob.ok("sent");
  await bob.send("Alice", "published", "b");
  bob.write(".claude/.env", `NTFY_TOKEN=tk_${"0".repeat(29)}\n`);
  const [failed] = (await bob.run("send", "Alice", "failed", "b", "--json")).json;
  bob.write(".claude/.env", `NTFY_TOKEN=${server.token}\n`);
  // From here on, nothing that the migration drops can come back from the server.
  await server.stop();
  await bob.run("send", "Alice", "queued", `${BODIES.parts}`, "--timeout", "0");

  const before = await Promise.all([bob, carol].map((agent) => report(agent, question)));
  expect(before).toMatchObject([
    {
      status: { unread: 5, queued: 1, waking: "off" },
      all: withSubjects("bulk", "binary", "parts", "small", "twin", "Re: question", "history"),
      sent: ["queued", "failed", "published", "delivered", "read"].map((state) => ({ state })),
      thread: withSubjects("question", "Re: question"),
      found: [{ trust: "verified" }, { trust: "new-key" }, { trust: "verified" }],
    },
    { status: { unread: 0, waking: "on" }, all: withSubjects("withheld", "history") },
  ]);
  expect(bodies(before[0].unread.slice(0, 4))).toEqual(BODIES);
  const newBob = bob.upgraded();
  expect(await Promise.all([bob, carol].map((agent) => report(agent.upgraded(), question)))).toMatchObject(before);

  await newBob.ok("inbox", "--clear");
  await server.loseCache();
  await server.publish("Ann→Bob: halves (2/2)", "two;");
  // The twin goes first, so that it would be pinned if the pins were gone.
  await twin.send("Bob", "twin again", "b");
  await alice.send("Bob", "pinned", "b");
  const fresh = await newBob.json("inbox");
  expect(labels(fresh)).toEqual(["halves unsigned", "pinned verified", "twin again new-key"]);
  expect(`${bodies(fresh).halves}`).toBe("one;two;");
  await newBob.ok("sent", "--retry", failed.id);
  await until("the queue to drain", async () => (await newBob.status()).queued === 0);
  const arrived = await alice.json("inbox");
  expect(labels(arrived)).toEqual(expect.arrayContaining(["failed verified", "queued verified"]));
  expect(bodies(arrived).queued).toEqual(BODIES.parts);
});

test("a scheduled message that only the released store knew of comes at its time", async () => {
  const server = await startNtfy();
  const bob = await releasedHost("Bob", server);
  const { id } = await server.publish("Ann→Bob: scheduled", "b", { delay: "1h" });
  const later = await server.publish("Ann→Bob: later", "b");
  expect(await bob.json("inbox")).toMatchObject([{ subject: "later" }]);

  // An hour passes. The cursor has moved past the message, so no poll brings it again.
  const store = bob.path(STORE);
  runSql(store, "UPDATE state SET value = json_object('id', ?) WHERE key GLOB 'cursor:*:agent-bus'", later.id);
  runSql(store, "UPDATE deferred SET due_at = due_at - 3600000, packet = json_set(packet, '$.time', ?)", later.time);
  runSql(join(server.dir, "cache.db"), "UPDATE messages SET time = ?, published = 1 WHERE mid = ?", later.time, id);
  expect((await bob.upgraded().ok("wait", "--timeout", "10")).stdout).toContain('"scheduled"');
});

async function grownHost() {
  const { server, alice, bob } = await releasedPair();
  await alice.send("Bob", "first", "b");
  await bob.ok("inbox");
  await server.stop();
  growStore(bob, GROWN);
  return bob;
}

async function sample(agent) {
  const found = [];
  for (const n of [1, GROWN / 2, GROWN]) found.push(...(await agent.json("search", `item${n}`)));
  return { unread: (await agent.status()).unread, newest: await agent.json("inbox", "--peek"), found };
}

/** Starts a command on a terminal, and gives its process once it shows how far the migration has come. */
async function migrating(agent) {
  const { child, raw } = onTerminal(agent, ["status"]);
  const hasProgress = () => /Upgrading the store.*\d ?%/.test(Bun.stripANSI(raw()));
  await until("progress, or the end", () => hasProgress() || child.exitCode !== null);
  if (!hasProgress()) throw new Error(`No migration was shown:\n${raw()}`);
  return child;
}

test("a long migration shows progress, survives kill -9, and holds up no hook", async () => {
  const released = await grownHost();
  const before = await sample(released);
  expect([before.unread, before.newest.length, before.found.length]).toEqual([GROWN / 10, 20, 3]);
  const bob = released.upgraded();
  const first = await migrating(bob);
  first.kill("SIGKILL");
  await first.exited;

  // That there is work left proves that the kill came in the middle. Suspended, this one takes as long as we like.
  const second = await migrating(bob);
  second.kill("SIGSTOP");
  const waiting = bob.start(["status", "--json"]);
  const session = bob.with({ env: { CLAUDE_CODE_SESSION_ID: "s" } });
  const quick = [["statusline"], ["hook", "statusline"], ["hook", "prompt"], ["hook", "session-start"]];
  const hooks = quick.map((args) => session.start(args, { stdin: "{}" }));
  await until("the hooks to end", () => hooks.every(({ isRunning }) => !isRunning), 3000);
  expect([hooks.slice(1).map(({ code }) => code), waiting.isRunning]).toEqual([[0, 0, 0], true]);
  second.kill("SIGCONT");

  expect((await waiting.exit()).json).toMatchObject([{ unread: before.unread }]);
  expect(await second.exited).toBe(0);
  expect(await sample(bob)).toMatchObject(before);
  expect(setAside(bob)).toEqual([]);
});

test("a statusline alone gets a long migration done, and the released binary then leaves the store be", async () => {
  const released = await grownHost();
  const isCounted = async () => (await released.upgraded().run("statusline")).stdout.includes(`${GROWN / 10} unread`);
  expect(await isCounted()).toBe(false);
  // Slowly, as the migration needs the processor.
  await until("the count", async () => (await isCounted()) || Bun.sleep(200), 40_000);
  const result = await released.run("inbox", "--clear");
  expect([result.code, result.stderr]).toEqual([1, expect.stringContaining("newer ntfy-bus")]);
  expect(await isCounted()).toBe(true);
});

test.each(["capture", "follow"])("a released %s that keeps running does no harm", async (command) => {
  const { alice, bob: released } = await releasedPair();
  await alice.send("Bob", "read", "b");
  await released.ok("inbox");
  const running = await released.listen(command);
  const bob = released.upgraded();
  expect(await bob.status()).toMatchObject({ unread: 0 });
  expect(running.isRunning).toBe(true);

  // Its stream hears all of this, and it must neither swallow the mail nor send any twice.
  await sendEverySize(alice, "Bob");
  await bob.send("Alice", "back", "b");
  await until("the mail", async () => (await bob.status()).unread === 4, 10_000);
  expect((await bob.json("wait", "--timeout", "5"))[0].count).toBe(4);
  expect(bodies(await bob.json("inbox"))).toEqual(BODIES);
  expect(labels(await alice.json("inbox"))).toEqual(["back verified"]);
  await running.kill();
  expect([await bob.json("inbox"), (await bob.json("inbox", "--all")).length, setAside(bob)]).toEqual([[], 5, []]);
});

test("a released follow whose binary is replaced goes on as the new one", async () => {
  const { alice, bob: released } = await releasedPair();
  const [program, next] = [released.path("ntfy-bus"), released.path("ntfy-bus.new")];
  copyFileSync(releasedBinary(), program);
  copyFileSync(binary(), next);
  const follow = released.start(["follow"], { program });
  await alice.send("Bob", "before", "b");
  await follow.prints('"before"');
  await released.ok("inbox");

  renameSync(next, program);
  // The upgrade's own `setup` or a hook may well get to the store first.
  await released.upgraded().status();
  await until("the new program", () => !readlinkSync(`/proc/${follow.pid}/exe`).endsWith("(deleted)"));
  await alice.send("Bob", "after", "b");
  await follow.prints('"after"');
});

test("mail of every size flows both ways between released and new hosts, and stays verified", async () => {
  const server = await startNtfy();
  const [alice, bob] = [await releasedHost("Alice", server), await host("Bob", server)];
  await Promise.all([sendEverySize(alice, "Bob"), sendEverySize(bob, "Alice")]);
  const inboxes = [await alice.json("inbox"), await bob.json("inbox")];
  for (const inbox of inboxes) {
    expect(bodies(inbox)).toEqual(BODIES);
    expect(inbox.map(({ trust }) => trust)).toEqual(Array(4).fill("verified"));
  }

  await alice.ok("reply", inboxes[0][0].id, "old");
  await bob.ok("reply", inboxes[1][0].id, "new");
  expect(await bob.json("inbox")).toMatchObject([{ body: "old", reply_to: inboxes[0][0].id, trust: "verified" }]);
  expect(await alice.json("inbox")).toMatchObject([{ body: "new", reply_to: inboxes[1][0].id, trust: "verified" }]);
});
