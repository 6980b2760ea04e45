import { expect, test } from "bun:test";
import { emptyHome, host, localPair } from "../support/host.ts";
import { launch } from "../support/process.ts";
import { until } from "../support/scratch.ts";

/** A stand-in for a harness's process, with a follower. */
async function session(agent) {
  const owner = launch(["sleep", "600"]);
  const inside = agent.with({ env: { CLAUDE_PID: String(owner.pid) } });
  return { owner, inside, follower: await inside.listen("follow") };
}

/** Mail that does wake, to show that what went before has been passed over. */
async function expectOnlyMarker(sender, follower) {
  await sender.send("Bob", "marker", "b");
  await follower.prints("marker");
  expect(follower.lines).toEqual([expect.stringMatching(/1 unread message for Bob: \w+ "marker"/)]);
}

test("follow is quiet without a config, outlasts a broken one, and ends with its session", async () => {
  const bob = emptyHome();
  const owner = launch(["sleep", "600"]);
  const follower = bob.with({ env: { CLAUDE_PID: String(owner.pid) } }).start(["follow"]);
  await bob.ok("setup", "--agent", "Bob");
  await expectOnlyMarker(bob, follower);
  expect(follower.stderr).toBe("");

  const config = bob.read(".claude/ntfy-bus.config.json");
  bob.write(".claude/ntfy-bus.config.json", "{");
  await follower.prints("not valid JSON");
  bob.write(".claude/ntfy-bus.config.json", config);
  await bob.send("Bob", "again", "b");
  await follower.prints("again");
  expect(follower.lines).toHaveLength(2);

  await owner.kill("SIGKILL");
  expect((await follower.exit()).stderr).toContain("the end of its session");
});

test("low priority, one's own broadcast, one's own session and a muted sender do not wake", async () => {
  const bob = await host("Bob", undefined, { waker: { noise_senders: "bot" } });
  const bot = await bob.repo("bot", "deploy-bot");
  const abbott = await bob.repo("abbott", "Abbott");
  const { inside, follower } = await session(bob);
  await abbott.send("Bob", "low", "b", "--priority", "low");
  await bob.send("ALL", "broadcast", "b");
  await inside.send("Bob", "note to self", "b");
  await bot.send("Bob", "noise", "b");
  await expectOnlyMarker(abbott, follower);
  expect((await bob.status()).unread).toBe(4);
});

test("unread mail rings again, three times, and then the next session", async () => {
  const bob = await host("Bob", undefined, { waker: { ring_again_seconds: 1 } });
  const [first, second] = [await session(bob), await session(bob)];
  await bob.send("Bob", "ignored", "b");
  await second.follower.prints("ignored", 30_000);
  expect(first.follower.lines).toHaveLength(3);
});

test("a new session is rung at once for mail that rang one that has ended", async () => {
  const bob = await host("Bob");
  const first = await session(bob);
  await expectOnlyMarker(bob, first.follower);
  await first.follower.kill("SIGKILL");
  await (await session(bob)).follower.prints("marker");
});

test("a second follower of one session stays silent", async () => {
  const bob = await host("Bob");
  const { inside, follower } = await session(bob);
  const twin = inside.start(["follow"]);
  await expectOnlyMarker(bob, follower);
  await twin.kill();
  expect(twin.stdout).toBe("");
});

test("held mail is announced together when the budget allows", async () => {
  const bob = await host("Bob", undefined, { waker: { budget: 1, budget_refill_seconds: 3600 } });
  const { follower } = await session(bob);
  await expectOnlyMarker(bob, follower);
  await bob.ok("inbox");
  for (const subject of ["a", "b"]) await bob.send("Bob", subject, "b");
  expect((await bob.status()).held).toEqual({ budget: 2, hops: 0 });
  bob.configure({ waker: { budget_refill_seconds: 1 } });
  await follower.prints("2 unread messages");
});

test("waking can be turned off for a session, or for the identity", async () => {
  const { alice, bob } = await localPair();
  const [first, second] = [await session(bob), await session(bob)];
  expect((await first.inside.ok("wake", "off")).stdout).toBe("Waking is off for this session of Bob.\n");
  await expectOnlyMarker(alice, second.follower);
  await bob.ok("inbox");

  await bob.ok("wake", "off");
  await alice.send("Bob", "later", "b");
  expect(await bob.status()).toMatchObject({ waking: "off", wakers: [], unread: 1 });
  expect((await second.inside.run("wake", "on")).stderr).toContain("wake on --identity");
  await second.inside.ok("wake", "on", "--identity");
  await second.follower.prints("later");
  expect(first.follower.stdout).toBe("");
});

test("a session is told once of an unapproved config, and hooks never fail", async () => {
  const { bob } = await localPair();
  bob.write("bob/.claude/ntfy-bus.config.json", { agent_id: "Mallory" });
  const owner = launch(["sleep", "600"]);
  const inside = bob.with({ env: { CLAUDE_PID: String(owner.pid), CLAUDE_PROJECT_DIR: bob.cwd } });
  expect((await inside.ok("hook", "session-start")).json[0].systemMessage).toContain("ntfy-bus trust");
  expect((await inside.ok("hook", "session-start")).json[0].systemMessage).toBeUndefined();
  for (const args of [[], ["nothing"], ["prompt"], ["doorbell"], ["body-guard", "--x"]])
    await inside.ok("hook", ...args);
  expect((await emptyHome().ok("hook", "session-start")).stdout).toBe("");

  await bob.ok("trust");
  await until("the ringer", async () => (await bob.status()).capture.pid);
  await owner.kill("SIGKILL");
  await until("the ringer to tidy up", () => !bob.has(`.claude/ntfy-bus.private/sessions/claude-${owner.pid}.told`));
});

test("a session has one wait at a time, and many sessions can arm anew at once", async () => {
  const bob = await host("Bob");
  const sessions = Array.from({ length: 10 }, (_, n) => bob.with({ env: { NTFY_BUS_SESSION: `test:s${n}` } }));
  for (let round = 0; round < 4; round++) {
    const waits = await Promise.all(sessions.map((inside) => inside.run("wait", "--timeout", "0.1")));
    expect(waits.map(({ code }) => code)).toEqual(sessions.map(() => 4));
  }
  await sessions[0].listen("wait");
  expect((await sessions[0].run("wait")).stderr).toContain("already has a `wait`");
});

test("a name stays awake when another checkout gives it up", async () => {
  const { home, alice, bob } = await localPair();
  const waiter = await bob.listen("wait");
  const clone = await home.repo("clone", "Bob");
  await clone.ok("setup", "--repo", "--agent", "Carol");
  await alice.send("Bob", "still here", "b");
  await waiter.prints("still here");
});
