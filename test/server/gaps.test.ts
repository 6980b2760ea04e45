import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { join } from "node:path";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { until } from "../support/scratch.ts";

test("a host that was away longer than the server keeps mail is told", async () => {
  const server = await startNtfy({ config: { "cache-duration": "5s", "manager-interval": "5s" } });
  const bob = await host("Bob", server);
  await server.publish("Ann→Bob: gone", "b");
  await until("the message to expire", async () => (await server.messages()).length === 0);
  expect((await bob.ok("inbox")).stderr).toContain("mail may be missing");
  expect((await bob.status()).warnings.join()).toContain("keeps messages for only 5 s");
  expect((await bob.ok("inbox")).stderr).toBe("");
});

test("a hole in a sender's numbers is reported, and withdrawn when it is filled", async () => {
  const server = await startNtfy();
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  for (const body of ["1", "2", "3"]) await alice.send("Bob", "s", body);
  const lost = (await server.messages()).find(({ message }) => message === "2");
  new Database(join(server.dir, "cache.db")).run("DELETE FROM messages WHERE mid = ?", [lost.id]);
  expect((await bob.ok("inbox", "--peek")).stderr).toContain("1 message that Alice sent on this bus never arrived");

  await server.publish(lost.title, lost.message, { tags: lost.tags.join() });
  expect((await bob.status()).warnings).toEqual([]);
  expect((await bob.json("inbox")).map(({ body }) => body)).toEqual(["3", "2", "1"]);
});

test("a delayed message comes at its time, even after later mail", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  const { time } = await server.publish("Ann→Bob: later", "b", { delay: "10s" });
  await server.publish("Ann→Bob: now", "b");
  expect(await bob.json("inbox")).toMatchObject([{ subject: "now" }]);
  expect((await bob.ok("wait")).stdout).toContain('"later"');
  expect(Date.now() / 1000).toBeGreaterThanOrEqual(time);
  expect(await bob.json("inbox")).toHaveLength(1);
});

test("mail buried under a thousand messages for others still wakes", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  await server.publish("Ann→Bob: first", "b");
  for (let n = 0; n < 1000; n++) await server.publish("Ann→Carol: noise", "b");
  expect((await bob.ok("wait")).stdout).toContain('1 unread message for Bob: Ann "first"');
});
