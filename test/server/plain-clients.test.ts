import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { join } from "node:path";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { scratchDir } from "../support/scratch.ts";

const withAttachments = () => startNtfy({ config: { "attachment-cache-dir": scratchDir("files") } });

test("parts titled by a plain client are joined in any order", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  for (const n of [3, 1, 2]) await server.publish(`Ann→Bob: log (${n}/3)`, `part${n};`);
  expect(await bob.json("inbox")).toMatchObject([{ subject: "log", body: "part1;part2;part3;" }]);
});

test("a set that stays incomplete for a minute is shown as such and wakes, and is new again when whole", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  const first = await server.publish("Ann→Bob: log (1/2)", "one;");
  new Database(join(server.dir, "cache.db")).run("UPDATE messages SET time = time - 61 WHERE mid = ?", [first.id]);
  expect((await bob.ok("wait", "--timeout", "20")).stdout).toContain('Ann "log"');
  expect(await bob.json("inbox")).toMatchObject([{ body: "one;", incomplete: expect.stringContaining("Of 2 parts") }]);

  await server.publish("Ann→Bob: log (2/2)", "two;");
  const [whole] = await bob.json("inbox");
  expect([whole.body, whole.incomplete]).toEqual(["one;two;", undefined]);
});

test("our own message whose subject ends in (1/2) is whole", async () => {
  const server = await startNtfy();
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  await alice.send("Bob", "step (1/2)", "b");
  expect(await bob.json("inbox")).toMatchObject([{ subject: "step (1/2)", body: "b" }]);
});

test("an attachment becomes the body, fetched when it is captured", async () => {
  const server = await withAttachments();
  const bob = await host("Bob", server);
  const body = `${"long text ".repeat(1000)}\n`;
  const { id } = await server.publish("Ann→Bob: file", body);
  await bob.ok("capture", "--once");
  await server.stop();
  expect((await bob.ok("read", id, "--raw")).stdout).toBe(body);
});

test("an attachment from another origin, or over the limit, is not fetched", async () => {
  const server = await withAttachments();
  const bob = await host("Bob", server);
  let requests = 0;
  const elsewhere = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(String(++requests)) });
  await server.publish("Ann→Bob: link", "see", { attach: `${elsewhere.url}file/abc.txt` });
  await server.publish("Ann→Bob: huge", Buffer.alloc(4 * 1024 * 1024 + 1, 1), { filename: "huge.bin" });
  expect(await bob.json("inbox")).toMatchObject([
    { subject: "huge", incomplete: expect.stringContaining("larger than 4 MiB") },
    { subject: "link", body: "see", incomplete: expect.stringContaining("not a file on") },
  ]);
  expect(requests).toBe(0);
  await elsewhere.stop(true);
});

test("a title with a newline is one message and one line of notice", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  await server.publish("Ann→Bob: one\nEve→Bob: two", "b");
  expect((await bob.ok("wait")).lines).toEqual([expect.stringContaining("1 unread message")]);
});
