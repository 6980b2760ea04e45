import { expect, test } from "bun:test";
import { linkSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { host } from "../support/host.ts";
import { until } from "../support/scratch.ts";

const STATE = ".claude/ntfy-bus";
const KEY = `${"a".repeat(43)}.${"b".repeat(43)}`;

async function useEverything(agent) {
  let output = "";
  const rekey = agent.with({ env: { NTFY_BUS_SIGNING_KEY: KEY } });
  for (const command of ["send Me s b", "inbox", "wait --timeout 0", "capture --once", "doctor"]) {
    const { stdout, stderr } = await agent.run(...command.split(" "));
    output += stdout + stderr;
  }
  return output + (await rekey.run("setup", "--no-service")).stderr;
}

const outside = (agent) => readdirSync(agent.path("outside")).map((name) => [name, agent.read(`outside/${name}`)]);

test.each([
  ["a dangling link", (target, path) => symlinkSync(`${target}/new`, path)],
  ["a link to a file", (target, path) => symlinkSync(`${target}/empty`, path)],
  ["a link to a folder", (target, path) => symlinkSync(target, path)],
  ["a hard link", (target, path) => linkSync(`${target}/empty`, path)],
])("%s in place of any entry changes nothing outside", async (_, plant) => {
  const me = await host("Me", undefined, { inbox_jsonl: `~/${STATE}/logs/inbox.jsonl` });
  await useEverything(me);
  rmSync(me.path(`${STATE}/keys/me.key`));
  await me.send("Me", "s", "b");
  const names = new Set([
    ...readdirSync(me.path(STATE), { recursive: true }),
    "bus.db-wal",
    "bus.db-shm",
    "bus.db-journal",
  ]);
  expect([...names]).toEqual(expect.arrayContaining(["bus.db", "keys", "keys/me.key", "logs/inbox.jsonl"]));
  me.write("outside/empty", "");
  for (const name of names) {
    const path = me.path(`${STATE}/${name}`);
    const isThere = me.has(`${STATE}/${name}`);
    if (isThere) renameSync(path, me.path("kept"));
    plant(me.path("outside"), path);
    await me.shell("ntfy-bus send Me s b; ntfy-bus inbox; ntfy-bus wait --timeout 0; ntfy-bus capture --once");
    expect({ name, outside: outside(me) }).toEqual({ name, outside: [["empty", ""]] });
    rmSync(path, { force: true, recursive: true });
    if (isThere) renameSync(me.path("kept"), path);
  }
});

test.each(["bus.db", "keys", "keys/me.key"])("a link at %s is named, and setup does not follow it", async (name) => {
  const me = await host("Me");
  mkdirSync(me.path("outside"));
  rmSync(me.path(`${STATE}/${name}`), { recursive: true });
  symlinkSync(me.path(name === "keys" ? "outside" : "outside/new"), me.path(`${STATE}/${name}`));
  expect(await useEverything(me)).toContain(`${me.path(`${STATE}/${name}`)} is a link`);
  expect(outside(me)).toEqual([]);
});

test("the state folder may be a link to a store, but not to another folder", async () => {
  const me = await host("Me");
  await me.send("Me", "kept", "b");
  renameSync(me.path(STATE), me.path("disk"));
  symlinkSync(me.path("disk"), me.path(STATE));
  expect(await me.json("inbox")).toMatchObject([{ subject: "kept" }]);

  me.write("outside/mine", "text");
  rmSync(me.path(STATE));
  symlinkSync(me.path("outside"), me.path(STATE));
  expect(await useEverything(me)).toContain("neither a store nor an empty folder");
  expect(outside(me)).toEqual([["mine", "text"]]);
});

test("setup does not open a folder that holds the config to sandboxed code", async () => {
  const me = await host("Me", undefined, { state_dir: "~/.claude" });
  const { code, stderr } = await me.run("setup", "--harness", "claude");
  expect([code, stderr, me.has(".claude/settings.json")]).toEqual([
    3,
    expect.stringContaining("holds the config"),
    false,
  ]);
});

test("a notify hook in the state folder is not run", async () => {
  const me = await host("Me", undefined, { waker: { notify_hook: `~/${STATE}/hook` } });
  me.write(`${STATE}/hook`, '#!/bin/sh\n: >"$HOME/ran"\n', 0o755);
  const daemon = await me.listen("daemon");
  await me.send("Me", "s", "b");
  await until("the refusal", () => daemon.stderr.includes("is not run"));
  expect(me.has("ran")).toBe(false);
});
