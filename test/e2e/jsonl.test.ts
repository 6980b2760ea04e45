import { expect, test } from "bun:test";
import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { host, localPair } from "../support/host.ts";
import { until } from "../support/scratch.ts";

const INBOX = ".claude/ntfy-inbox.jsonl";
const now = () => Math.floor(Date.now() / 1000);
const line = (id, more) =>
  `${JSON.stringify({ id, time: now(), event: "message", topic: "agent-bus", title: `Ann→Me: ${id}`, message: "b", ...more })}\n`;
const unread = async (agent) => (await agent.json("inbox")).map(({ id }) => id).sort();

test("what an outside watcher appends is read once, through torn lines and rotation", async () => {
  const me = await host("Me");
  const append = (text) => appendFileSync(me.path(INBOX), text);
  append(`${line("a")}{"event":"system"}\n\n${line("other", { topic: "elsewhere" })}${line("b").slice(0, 30)}`);
  expect(await unread(me)).toEqual(["a"]);
  append(line("c") + line("a"));
  expect(await unread(me)).toEqual(["c"]);
  append(line("d"));
  renameSync(me.path(INBOX), me.path(`${INBOX}.1`));
  append(["e", "f", "g", "h", "i", "j"].map((id) => line(id)).join(""));
  expect(await unread(me)).toEqual(["d", "e", "f", "g", "h", "i", "j"]);
});

test("an append wakes a waiter", async () => {
  const me = await host("Me");
  const waiter = await me.listen("wait");
  appendFileSync(me.path(INBOX), line("late"));
  expect((await waiter.exit()).stdout).toContain('Ann "late"');
});

test("old mail and what the bash version woke for are history", async () => {
  const other = await host("Other");
  other.write(
    INBOX,
    line("old", { time: now() - 13 * 3600 }) + line("woken", { time: now() - 9 }) + line("new", { time: now() - 9 }),
  );
  other.write(".claude/ntfy-inbox.wake-seen", "woken\r\n");
  await other.ok("setup", "--agent", "Me");
  expect(await unread(other)).toEqual(["new"]);
  expect(await other.json("inbox", "--all")).toHaveLength(3);
});

test("capture appends each message once, whichever process holds the stream", async () => {
  const { alice, bob } = await localPair();
  const file = ".claude/ntfy-inbox.bob.jsonl";
  const bodies = () =>
    Bun.JSONL.parse(bob.read(file))
      .filter(({ title }) => title.endsWith(": s"))
      .map(({ message }) => message);
  await alice.listen("watch");
  await alice.send("Bob", "s", "1");
  await bob.ok("capture", "--once");
  const capture = await bob.listen("capture");
  await alice.send("Host", "s", "2");
  await until("the second line", () => bodies().length === 2);
  await capture.kill("SIGKILL");
  appendFileSync(bob.path(file), line("outside", { title: "Ann→Bob: s", message: "3" }));
  await alice.send("Bob", "s", "4");
  await bob.ok("capture", "--once");
  expect(bodies()).toEqual(["1", "2", "3", "4"]);
  expect(statSync(bob.path(file)).mode & 0o777).toBe(0o600);
});

test("on LifeOS the file is only read", async () => {
  const me = await host("Me");
  mkdirSync(me.path(".claude/PAI"));
  const content = line("a");
  me.write(INBOX, content);
  await me.send("Me", "s", "b");
  await me.ok("capture", "--once");
  expect(me.read(INBOX)).toBe(content);
  expect(await unread(me)).toHaveLength(2);
});
