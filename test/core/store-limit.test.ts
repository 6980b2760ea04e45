import { expect, test } from "bun:test";
import { openStore } from "../../src/store/open.ts";
import { prune } from "../../src/store/prune.ts";
import { host } from "../support/host.ts";

const MIB = 2 ** 20;

// The real limit is 2 GiB, so the pruning runs here with a smaller one.
test("past the store's limit, unread mail leaves history a share, and the reader is told", async () => {
  const me = await host("Me");
  const store = openStore(me.path(".claude/ntfy-bus"));
  const fill = (label, count) =>
    Promise.all(Array.from({ length: count }, (_, n) => me.send("Me", `${label} ${n}`, `${label} `.repeat(10_000))));
  await fill("older", 30);
  await me.ok("inbox", "--clear");
  await fill("newer", 55);

  Array.from(prune(store, 8 * MIB));
  const kept = (await me.json("inbox", "--all", "--limit", "100")).map(({ subject }) => subject.split(" ")[0]);
  const { older, newer } = Object.groupBy(kept, (label) => label);
  expect(newer).toHaveLength(55);
  expect(older.length).toBeWithin(5, 20);
  const { stdout, stderr } = await me.ok("inbox", "--limit", "1");
  expect(stdout + stderr).toContain("its oldest history was removed");
  expect(stdout + stderr).toContain("Unread mail keeps the store over its limit of 8 MiB");
});
