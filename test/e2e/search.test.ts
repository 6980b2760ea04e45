import { expect, test } from "bun:test";
import { openStore } from "../../src/store/open.ts";
import { prune } from "../../src/store/prune.ts";
import { localPair } from "../support/host.ts";

test("search finds words in subject and body, with filters, and takes whatever is typed as text", async () => {
  const { alice, bob } = await localPair();
  await alice.send("Bob", "deploy", "The naïve cache is NOT warm");
  await bob.send("Alice", "cache", 'say "hi" to foo-bar.ts: 100% 🙂 東京に行く');
  await alice.send("Carol", "other", "a OR b");
  const found = async (...args) => (await bob.json("search", ...args)).map(({ subject }) => subject);
  const cases = [
    [["CACHE"], ["cache", "deploy"]],
    [["naive warm"], ["deploy"]],
    [["cache", "--from", "alice"], ["deploy"]],
    [["cache", "--limit", "1"], ["cache"]],
    [
      ["cache", "--since", "1h", "--until", "2999-01-01"],
      ["cache", "deploy"],
    ],
    [["cache", "--until", "1d"], []],
    [["NOT"], ["deploy"]],
    [["OR"], ["other"]],
    [["deploy OR other"], []],
    ...['"hi', "foo-bar.ts:", "%", "🙂", "東京"].map((text) => [[text], ["cache"]]),
    ...["subject:deploy", "cach*", "NEAR(a b)", "*", "'; DROP TABLE words", "^("].map((text) => [[text], []]),
  ];
  for (const [args, subjects] of cases) expect([args, await found(...args)]).toEqual([args, subjects]);
  expect((await bob.run("search", "x", "--since", "soon")).code).toBe(2);
  expect((await bob.status()).unread).toBe(1);

  await bob.ok("inbox");
  Array.from(prune(openStore(bob.path(".claude/ntfy-bus")), 0));
  expect(await found("cache")).toEqual(["cache"]);
});
