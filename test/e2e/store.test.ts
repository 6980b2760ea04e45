import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { openStore } from "../../src/store/open.ts";
import { prune } from "../../src/store/prune.ts";
import { host } from "../support/host.ts";

const STATE = ".claude/ntfy-bus";
const STORE = `${STATE}/bus.db`;

// macOS has no /dev/full, and does not show that stdout was closed.
const BROKEN_OUTPUTS = ["> >(exit); wait $!", ...(process.platform === "linux" ? [">/dev/full", ">&-"] : [])];

test.each(BROKEN_OUTPUTS)("output that fails (%s) marks nothing as read", async (redirect) => {
  const me = await host("Me");
  const id = await me.send("Me", "s", "b");
  for (const command of ["inbox", `read ${id}`]) {
    expect((await me.shell(`exec ${redirect}; ntfy-bus ${command}`)).code).toBe(1);
  }
  expect((await me.status()).unread).toBe(1);
});

test("readers at once never both get a message as new", async () => {
  const me = await host("Me");
  const ids = [];
  for (let n = 0; n < 12; n++) ids.push(await me.send("Me", "s", "b"));
  const pages = await Promise.all(Array.from({ length: 8 }, () => me.json("inbox", "--limit", "2")));
  expect(
    pages
      .flat()
      .map(({ id }) => id)
      .sort(),
  ).toEqual(ids.sort());
});

test("a corrupt store is set aside, and the user is told", async () => {
  const me = await host("Me");
  const garbage = "not a database ".repeat(500);
  me.write(STORE, garbage);
  expect((await me.ok("inbox")).stderr).toContain("corrupt store was set aside");
  const aside = readdirSync(me.path(STATE)).find((name) => /corrupt-\d+$/.test(name));
  expect(me.read(`${STATE}/${aside}`)).toBe(garbage);
  await me.send("Me", "s", "b");
  expect(await me.json("inbox")).toMatchObject([{ trust: "verified" }]);
});

test("a store from a newer version is not touched", async () => {
  const me = await host("Me");
  const database = new Database(me.path(STORE));
  database.run("PRAGMA user_version = 99");
  database.close();
  const before = readFileSync(me.path(STORE));
  const result = await me.run("send", "Me", "s", "b");
  expect([result.code, result.stderr]).toEqual([1, expect.stringContaining("newer ntfy-bus")]);
  expect(readFileSync(me.path(STORE))).toEqual(before);
});

test("pruning keeps unread and queued mail, and what it removes does not come back as unread", async () => {
  const me = await host("Me");
  await me.send("Me", "read", "b");
  await me.ok("inbox");
  await me.send("Me", "unread", "b");
  await me.ok("capture", "--once");
  me.configure({ endpoint: "http://127.0.0.1:1" });
  await me.run("send", "Me", "queued", "b", "--timeout", "0");

  const store = openStore(me.path(STATE));
  Array.from(prune(store, 0));
  me.write("copy.jsonl", me.read(".claude/ntfy-inbox.jsonl"));
  me.configure({ endpoint: "local", inbox_jsonl: "~/copy.jsonl" });
  expect((await me.json("inbox", "--all")).map(({ subject }) => subject)).toEqual(["queued", "unread"]);
});

test("the JSONL file is rotated at its limit", async () => {
  const me = await host("Me");
  const file = me.path(".claude/ntfy-inbox.jsonl");
  for (let n = 0; n < 6; n++) await me.pipe("x".repeat(4_000_000), "send", "Other", "s", "-");
  await me.ok("capture", "--once");
  expect(statSync(file).size + statSync(`${file}.1`).size).toBeGreaterThan(24_000_000);
  expect(Math.max(statSync(file).size, statSync(`${file}.1`).size)).toBeLessThan(21_000_000);
});

test("pruning for room keeps what may have to be sent again", async () => {
  const me = await host("Me");
  const id = await me.send("Ann", "unconfirmed", "b");
  const store = openStore(me.path(STATE));
  store.run("UPDATE outbox SET state = 'awaiting'");
  Array.from(prune(store, 0));
  expect(await me.json("sent")).toMatchObject([{ id }]);
});
