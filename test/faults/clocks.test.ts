import { expect, test } from "bun:test";
import { renameSync } from "node:fs";
import { openStore } from "../../src/store/open.ts";
import { prune } from "../../src/store/prune.ts";
import { serverHost } from "../support/fleet.ts";
import { emptyHome, host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { startProxy } from "../support/proxy.ts";
import { randomBytes, seeded } from "../support/random.ts";
import { onCleanup, until } from "../support/scratch.ts";
import { BULK, lose } from "../support/wire.ts";

const [FAKETIME] = ["/usr/lib", "/usr/lib64"].flatMap((cwd) => findFaketime(cwd));

function findFaketime(cwd) {
  try {
    const find = (pattern) => [...new Bun.Glob(pattern).scanSync({ cwd, absolute: true })];
    return ["faketime/libfaketimeMT.so.1", "*-linux-*/faketime/libfaketimeMT.so.1"].flatMap(find);
  } catch {
    return [];
  }
}

function testWithClock(name, run) {
  if (FAKETIME) test(name, run);
  else console.error(`Not run, as libfaketime is not installed: ${name}`);
}

/** The agent with a wall clock that is off by `offset`, until `setClock` moves it, even under a running command. */
function withClock(agent, offset) {
  const setClock = (to) => {
    agent.write("clock.new", to);
    renameSync(agent.path("clock.new"), agent.path("clock"));
  };
  setClock(offset);
  const env = {
    LD_PRELOAD: FAKETIME,
    FAKETIME_TIMESTAMP_FILE: agent.path("clock"),
    FAKETIME_NO_CACHE: "1",
    // Setting the time moves neither the monotonic clock nor the times of files.
    DONT_FAKE_MONOTONIC: "1",
    NO_FAKE_STAT: "1",
  };
  return Object.assign(agent.with({ env }), { setClock });
}

/** An HTTP proxy that passes each answer through `change`. */
function startFront(server, change) {
  const front = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      const body = request.method === "GET" ? undefined : await request.bytes();
      const { method, headers } = request;
      const answer = await fetch(server.url + pathname + search, { method, headers, body });
      return change(new Response(answer.body, answer), pathname);
    },
  });
  onCleanup(() => void front.stop(true));
  return { url: front.url.origin };
}

const subjects = async (agent) => (await agent.json("inbox")).map(({ subject }) => subject).sort();

testWithClock("the fake clock reaches the binary", async () => {
  const me = withClock(await host("Me"), "+1d");
  await me.send("Me", "s", "b");
  const [{ time }] = await me.json("sent");
  expect((Date.parse(time) - Date.now()) / 3600e3).toBeCloseTo(24, 1);
});

testWithClock("a clock that was a day ahead at join does not turn new mail into history", async () => {
  const { alice } = await serverHost();
  const [{ code }] = await alice.json("invite", "Bob", "--local");
  const bob = withClock(emptyHome(), "+1d");
  expect((await bob.pipe(code, "join", "--no-service")).code).toBe(0);
  bob.setClock("+0");
  await alice.send("Bob", "direct", "b");
  await alice.send("ALL", "broadcast", "b");
  expect(await subjects(bob)).toEqual(["broadcast", "direct"]);
});

testWithClock("a clock that stays ten minutes ahead hides no broadcast", async () => {
  const server = await startNtfy();
  const bob = withClock(emptyHome(), "+10m");
  await bob.ok("setup", "--agent", "Bob", "--endpoint", server.url, "--no-service");
  await server.publish("Ann→ALL: broadcast", "b");
  expect(await subjects(bob)).toEqual(["broadcast"]);
});

testWithClock("on the local bus, a clock that was a day ahead at setup hides nothing", async () => {
  const me = withClock(emptyHome(), "+1d");
  await me.ok("setup", "--agent", "Me", "--endpoint", "local", "--no-service");
  me.setClock("+0");
  await me.send("Me", "direct", "b");
  expect(await subjects(me)).toEqual(["direct"]);
});

test.each([
  ["ten minutes behind", -600e3],
  ["a day ahead", 86_400e3],
])("a proxy whose Date is %s hides no mail", async (_, offset) => {
  const server = await startNtfy();
  let offBy = 0;
  const front = startFront(server, (answer) => {
    answer.headers.set("date", new Date(Date.now() + offBy).toUTCString());
    return answer;
  });
  const bob = await host("Bob", front);
  offBy = offset;
  await server.publish("Ann→Bob: direct", "b");
  await server.publish("Ann→ALL: broadcast", "b");
  await server.publish("Ann→Bob: half (1/2)", "b");
  await server.publish("Ann→Bob: half (2/2)", "b");
  expect(await subjects(bob)).toEqual(["broadcast", "direct", "half"]);

  const carol = await host("Carol", front);
  await server.publish("Ann→Carol: direct", "b");
  expect(await subjects(carol)).toContain("direct");
});

testWithClock("a body that could not be fetched while the clock was ahead is fetched once it is right", async () => {
  const server = await startNtfy();
  let refusals = 0;
  let isDown = true;
  const front = startFront(server, (answer, path) =>
    isDown && path.includes("-bulk") ? new Response(`${++refusals}`, { status: 502 }) : answer,
  );
  const [alice, bob] = [await host("Alice", server), withClock(await host("Bob", front), "+1d")];
  await alice.pipe(randomBytes(seeded(1), 70_000), "send", "Bob", "bulk", "-");
  await bob.ok("inbox", "--peek");
  expect(refusals).toBeGreaterThan(0);
  isDown = false;
  bob.setClock("+0");
  const isWhole = async () => (await bob.json("inbox", "--peek")).some(({ incomplete }) => !incomplete);
  await until("the body", isWhole, 10_000);
});

testWithClock("a clock that is set back under a running command does not put off its next poll", async () => {
  const server = await startNtfy();
  const proxy = await startProxy(server);
  const bob = withClock(await host("Bob", proxy), "+0");
  const buffered = { stall: Number.POSITIVE_INFINITY };
  proxy.fault = (kind) => (kind === "stream" ? buffered : { cutAfter: 0 });
  const follow = bob.start(["follow"]);
  await until("a poll to fail", async () => (await bob.status()).capture.state === "down");
  bob.setClock("-1h");
  proxy.fault = (kind) => (kind === "stream" ? buffered : undefined);
  await server.publish("Ann→Bob: polled", "b");
  await follow.prints('"polled"', 12_000);
});

testWithClock("a wake budget that was spent while the clock was ahead refills", async () => {
  const server = await startNtfy();
  const bob = withClock(await host("Bob", server, { waker: { budget: 1, budget_refill_seconds: 1 } }), "+1d");
  const follow = await bob.listen("follow");
  await server.publish("Ann→Bob: first", "b");
  await follow.prints('"first"');
  await bob.ok("inbox");
  bob.setClock("+0");
  await server.publish("Ann→Bob: second", "b");
  await follow.prints('"second"', 8000);
});

testWithClock("three commands that drain 40 old messages publish 40", async () => {
  const server = await startNtfy();
  const proxy = await startProxy(server);
  const alice = withClock(await host("Alice", proxy), "-1h");
  await server.stop();
  for (let n = 0; n < 40; n++) await alice.run("send", "Bob", "old", `${n}`, "--timeout", "0");
  alice.setClock("+0");
  await server.start();
  // The first answer is held back until all three have come to the queue.
  const plans = [{ stall: 500 }];
  proxy.fault = (kind) => (kind === "publish" ? plans.shift() : undefined);
  await until("the queue to drain", async () => {
    const commands = await Promise.all([1, 2, 3].map(() => alice.run("capture", "--once")));
    return commands.some(({ code }) => code === 0);
  });
  const published = (await server.messages()).filter(({ title }) => title.endsWith(": old"));
  expect(published.map(({ message }) => message)).toEqual(Array.from({ length: 40 }, (_, n) => `${n}`));
});

testWithClock("mail that was sent while the clock was far behind is kept until it is confirmed", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  const alice = withClock(await host("Alice", server), "+0");
  await alice.ok("capture", "--once");
  alice.setClock("-200d");
  const id = await alice.send("Bob", "s", "b");
  alice.setClock("+2h");
  await alice.ok("capture", "--once");
  await server.loseCache();
  await alice.ok("capture", "--once");
  expect(await bob.json("inbox")).toMatchObject([{ id }]);
});

testWithClock("a body whose parts come late is fetched again, though its sender is gone", async () => {
  const server = await startNtfy();
  const bob = withClock(await host("Bob", server), "+0");
  const body = randomBytes(seeded(1), 70_000);
  const [{ id }] = (await (await host("Alice", server)).pipe(body, "send", "Bob", "s", "-", "--json")).json;
  const putBack = lose(server, (await server.messages(BULK))[3]);
  await until("the incomplete message", async () => (await bob.json("inbox"))[0]?.incomplete);
  // Read, it could be pruned for room, but its body is still owed.
  Array.from(prune(openStore(bob.path(".claude/ntfy-bus")), 0));
  putBack();
  bob.setClock("+1h");
  await bob.ok("capture", "--once");
  expect((await bob.ok("read", id, "--raw")).bytes).toEqual(body);
});
