import { expect, test } from "bun:test";
import { copyFileSync, renameSync } from "node:fs";
import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { launch } from "../support/process.ts";
import { until } from "../support/scratch.ts";

const PIDFILE = ".claude/ntfy-bus.daemon.pid";
const NOTE = 'printf "%s %s\\n" "$#" "$1" >>"$HOME/notified"';

async function withHook(script, waker) {
  const bob = await host("Bob", undefined, { waker: { ...waker } });
  bob.write(".claude/bin/bus-wake-notify.sh", `#!/bin/sh\n${script}\n`, 0o755);
  bob.write("notified", "");
  const lines = () => bob.read("notified").split("\n").slice(0, -1);
  const notified = (count) => until(`${count} notifications`, () => lines().length >= count && lines());
  return { bob, notified };
}

test("each message is logged, and reaches the hook as one argument and as JSON", async () => {
  const { bob, notified } = await withHook(`cat >"$HOME/stdin"; ${NOTE}`);
  const daemon = await bob.listen("daemon");
  await bob.send("Ann", "not ours", "b");
  await bob.send("Bob", "quiet", "b", "--priority", "low");
  const id = await bob.send("Bob", "$(touch x) 'it'", "the body");
  const title = "Bob→Bob: $(touch x) 'it'";
  expect(await notified(1)).toEqual([`1 ${title}`]);
  expect(JSON.parse(bob.read("stdin"))).toMatchObject({ id, from: "Bob", body: "the body" });
  expect(JSON.parse(bob.read(".claude/ntfy-bus.wake.log"))).toEqual({
    ts: expect.stringMatching(/:\d\dZ$/),
    title,
    id,
  });
  expect(bob.read(".claude/ntfy-bus.seen-ids")).toBe(`${id}\n`);
  await until("the JSONL inbox", () => bob.read(".claude/ntfy-inbox.jsonl").includes("the body"));
  expect((await bob.status()).unread).toBe(2);

  expect(bob.read(PIDFILE)).toBe(`${daemon.pid}\n`);
  bob.configure({ waker: { mode: "pidfile" } });
  await until("the statusline", async () => (await bob.run("statusline", "--state")).stdout === "armed\n");
  expect([await daemon.kill(), bob.has(PIDFILE)]).toEqual([0, false]);
});

test("each message notifies once, across kill -9 and an upgrade", async () => {
  const { bob, notified } = await withHook(`${NOTE}; case $1 in *" 3") kill -9 $PPID ;; esac`);
  const program = bob.path("ntfy-bus");
  copyFileSync(binary(), program);
  const send = async (...numbers) => {
    for (const n of numbers) await bob.send("Bob", String(n), "b");
  };
  await send(1, 2, 3, 4);
  await bob.start(["daemon"], { program }).exit();
  await send(5);
  const daemon = bob.start(["daemon"], { program });
  await notified(5);
  copyFileSync(binary(), `${program}.new`);
  renameSync(`${program}.new`, program);
  await send(6, 7);
  bob.configure({ waker: { startup_tail: 1 } });
  await send(8);
  expect(await notified(8)).toEqual([1, 2, 3, 4, 5, 6, 7, 8].map((n) => `1 Bob→Bob: ${n}`));
  expect(daemon.isRunning).toBe(true);
});

test("a first start takes only the unread of startup_tail that the bash version has not seen", async () => {
  const { bob, notified } = await withHook(NOTE, { startup_tail: 3 });
  const ids = {};
  for (const subject of ["old", "read", "seen", "new"]) ids[subject] = await bob.send("Bob", subject, "b");
  await bob.ok("read", ids.read);
  bob.write(".claude/ntfy-bus.seen-ids", `${"other\r\n".repeat(499)}${ids.seen}\r\n`);
  bob.start(["daemon"]);
  expect(await notified(1)).toEqual(["1 Bob→Bob: new"]);
  expect(bob.read(".claude/ntfy-bus.seen-ids").split("\n")).toHaveLength(301);
});

test("a hook that hangs is ended at its time limit", async () => {
  const { bob, notified } = await withHook(`${NOTE}; sleep 600`, { notify_timeout_seconds: 1 });
  const daemon = await bob.listen("daemon");
  for (const subject of ["one", "two"]) await bob.send("Bob", subject, "b");
  await notified(2);
  await daemon.kill();
  expect((await daemon.exit()).stderr).toContain("ran out of time");
});

test("a missing path and a second owner are FATAL, and a stale pidfile is not", async () => {
  const bob = await host("Bob");
  const stranger = launch(["sleep", "600"]);
  bob.write(PIDFILE, `${stranger.pid}\n`);
  const first = await bob.listen("daemon");
  const second = await bob.run("daemon");
  expect([second.code, second.stderr.split(" ")[0], bob.read(PIDFILE)]).toEqual([1, "FATAL:", `${first.pid}\n`]);
  await first.kill("SIGKILL");

  bob.write(PIDFILE, `${stranger.pid}\n`);
  bob.configure({ waker: { cmdline_match: "sleep" } });
  expect((await bob.run("daemon")).stderr).toStartWith("FATAL: Another daemon");

  bob.configure({ inbox_jsonl: "", waker: { pidfile: "", wakelog: null, seen_ids: undefined } });
  expect((await bob.run("daemon")).stderr).toMatch(
    /^FATAL: .*inbox_jsonl, waker.pidfile, waker.wakelog, waker.seen_ids/,
  );
});

test("the hook can run ntfy-bus, and its argument has no escapes and is no option", async () => {
  const { bob, notified } = await withHook(`ntfy-bus status >/dev/null && ${NOTE}`);
  await bob.listen("daemon");
  const title = "--Eve→Bob: \x1b]0;owned\x07\nnext";
  const packet = { id: "planted", time: Math.floor(Date.now() / 1000), event: "message", topic: "agent-bus", title };
  bob.write(".claude/ntfy-inbox.jsonl", `${JSON.stringify(packet)}\n`);
  expect(await notified(1)).toEqual(["1  --Eve→Bob: \\u{1b}]0;owned\\u{7} next"]);
});
