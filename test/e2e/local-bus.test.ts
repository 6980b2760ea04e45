import { expect, test } from "bun:test";
import { localPair } from "../support/host.ts";

test("two repos of one HOME talk with no server", async () => {
  const { alice, bob, home } = await localPair();
  const waiter = await bob.listen("wait");
  await alice.send("Bob", "gate", "green");

  expect((await waiter.exit()).code).toBe(0);
  expect(waiter.stdout).toContain('Alice "gate"');
  expect((await bob.ok("inbox")).stdout).toMatch(
    /^Mail for Bob.*\n\n\[\w{12}, .*, verified\] Alice → Bob: "gate"\n│ green\n$/,
  );
  expect((await bob.ok("inbox")).stdout).toBe("No unread mail for Bob.\n");
  expect(await home.json("inbox")).toEqual([]);
});
