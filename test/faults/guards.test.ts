// Each of these holds a safeguard that ordinary use never reaches, so that no other test would miss it.
import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { startNtfy, TOPIC } from "../support/ntfy.ts";
import { launch } from "../support/process.ts";
import { startProxy } from "../support/proxy.ts";
import { until } from "../support/scratch.ts";
import { CONTROL, lose, newKey, packet, post, signed } from "../support/wire.ts";

const DAY = 24 * 3600e3;

const labels = async (agent) =>
  (await agent.json("inbox", "--all")).map(({ subject, trust }) => `${subject} ${trust}`).sort();

/** A stand-in for a harness's process. */
const session = (agent) => agent.with({ env: { CLAUDE_PID: String(launch(["sleep", "600"]).pid) } });

test("mail that is stored ahead of what a poll and the stream have shown still arrives", async () => {
  const server = await startNtfy();
  const proxy = await startProxy(server);
  const bob = await host("Bob", proxy);
  // It has its place in the cache, but cannot be read yet. As plain mail, it leaves no hole to ask about.
  const commit = lose(server, await server.publish("Ann→Bob: overtaken", "b"));
  await server.publish("Ann→Bob: polled", "b");
  const watcher = await bob.listen("watch");
  await server.publish("Ann→Bob: streamed", "b");
  await watcher.prints("streamed");
  expect(await labels(bob)).toEqual(["polled unsigned", "streamed unsigned"]);

  commit();
  proxy.cutAll();
  await until("the overtaken message", async () => (await labels(bob)).includes("overtaken unsigned"));
});

test("while one command waits for the server's answer, another does not publish the same message", async () => {
  const server = await startNtfy();
  const proxy = await startProxy(server);
  const alice = await host("Alice", proxy);
  const bodies = async () =>
    (await server.messages()).filter(({ title }) => title === "Alice→Bob: s").map(({ message }) => message);
  proxy.fault = (kind) => (kind === "publish" ? { stall: Number.POSITIVE_INFINITY } : undefined);
  alice.start(["send", "Bob", "s", "1"]);
  await until("the first publish", async () => (await bodies()).length > 0);
  proxy.fault = () => undefined;
  const second = await alice.run("send", "Bob", "s", "2", "--timeout", "0");
  expect([await bodies(), second.code]).toEqual([["1"], 6]);
});

test("mail that was signed more than 90 days before it was published is forged, even as a resend", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  const key = newKey();
  const aged = (subject, days) => signed(packet(`Alice→Bob: ${subject}`, "b", { t: Date.now() - days * DAY }), key);
  await post(server, aged("89 days", 89));
  await post(server, aged("91 days", 91));
  await post(server, { ...aged("resent", 91), topic: CONTROL });
  await bob.ok("capture", "--once");
  expect(await labels(bob)).toEqual(["89 days verified", "91 days forged", "resent forged"]);
});

test("mail that was signed for another bus is forged on this one", async () => {
  const server = await startNtfy();
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  await alice.send("Bob", "here", "b");
  alice.configure({ topic: "other-bus" });
  await alice.send("Bob", "elsewhere", "b");
  await post(server, { ...(await server.messages("other-bus")).at(-1), topic: TOPIC });
  expect(await labels(bob)).toEqual(["elsewhere forged", "here verified"]);
});

test("two agents that answer each other stop waking past the hop limit", async () => {
  const server = await startNtfy();
  const config = { waker: { max_hops: 2 } };
  const [alice, bob] = [await host("Alice", server, config), await host("Bob", server, config)];
  const [first, second] = [session(alice), session(bob)];
  let id = await first.send("Bob", "again", "b");
  for (const agent of [second, first, second]) {
    await agent.ok("wait", "--timeout", "10");
    [{ id }] = await agent.json("reply", id, "b");
  }
  await server.publish("Dana→Alice: marker", "b");
  expect(await alice.status()).toMatchObject({ unread: 2, held: { hops: 1 } });
  expect((await first.ok("wait", "--timeout", "10")).stdout).toContain('1 unread message for Alice: Dana "marker"');
});

test("a reply is kept for the session that it answers, and wakes that one", async () => {
  const server = await startNtfy();
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  const [other, asker] = [session(alice), session(alice)];
  const [bystander, follower] = [await other.listen("follow"), await asker.listen("follow")];
  const id = await asker.send("Bob", "question", "b");
  // The other session is now both the oldest and the last to have used the bus.
  await other.send("Bob", "unrelated", "b");
  await bob.ok("reply", id, "answer");
  await until("a wake", () => bystander.stdout || follower.stdout);
  expect([bystander.stdout, follower.stdout]).toEqual(["", expect.stringContaining("Re: question")]);
  expect([await other.json("inbox"), await asker.json("inbox")]).toMatchObject([[], [{ body: "answer" }]]);
});
