import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { until } from "../support/scratch.ts";

const bodies = (messages) => messages.map(({ body }) => body).reverse();

test("500 sends against a rate-limited server all arrive, in order", async () => {
  const config = { "visitor-request-limit-burst": 200, "visitor-request-limit-replenish": "40ms" };
  const server = await startNtfy({ isLimited: true, config });
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  await server.stop();
  await server.start();
  const sending = alice.shell(
    'for n in $(seq 500); do ntfy-bus send Bob s "$n" --timeout 0 >/dev/null 2>&1; echo $?; done | tee codes',
  );
  // On a slow machine the sends alone would stay under the limit, so others at this address use it up too.
  while (!alice.has("codes") || !alice.read("codes").includes("6")) await fetch(`${server.url}/other/json?poll=1`);
  expect((await sending).lines.filter((code) => code === "0" || code === "6")).toHaveLength(500);

  await alice.listen("capture");
  await until("the queue to drain", async () => (await alice.status()).queued === 0, 80_000);
  await until("Bob to catch up", async () => (await bob.status()).unread === 500);
  expect(bodies(await bob.json("inbox", "--limit", "600"))).toEqual(Array.from({ length: 500 }, (_, n) => `${n + 1}`));
}, 120_000);

test("a queued message that later fails wakes its sender, and can be retried", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  await server.stop();
  const [{ id }] = (await alice.run("send", "Bob", "late", "b", "--timeout", "0", "--json")).json;
  await server.start({ "auth-access": ["fleet:agent-bus*:ro"] });

  expect((await alice.ok("wait")).stdout).toContain("could not be sent");
  expect((await alice.ok("inbox")).stderr).toContain(`ntfy-bus sent --retry ${id}`);
  expect(await alice.json("sent")).toMatchObject([{ id, state: "failed", error: expect.stringContaining("403") }]);
  await server.stop();
  await server.start({ "auth-access": ["fleet:agent-bus*:rw"] });
  expect(await alice.json("sent", "--retry", id)).toEqual([{ id, state: "published" }]);
  expect(await bob.json("inbox")).toMatchObject([{ id }]);
});

test("a cancelled message is not sent, and leaves no hole for the receiver to report", async () => {
  const server = await startNtfy();
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  await alice.send("Bob", "s", "1");
  await server.stop();
  const [{ id }] = (await alice.run("send", "Bob", "s", "2", "--timeout", "0", "--json")).json;
  await server.start();
  expect(await alice.json("sent", "--cancel", id)).toMatchObject([{ state: "failed" }]);
  await alice.send("Bob", "s", "3");
  const inbox = await bob.ok("inbox", "--json");
  expect([bodies(inbox.json), inbox.stderr]).toEqual([["1", "3"], ""]);
});

test("past the daily limit, mail is parked and not failed", async () => {
  const server = await startNtfy({ isLimited: true, config: { "visitor-message-daily-limit": 3 } });
  const alice = await host("Alice", server);
  const last = await until("the limit", async () => {
    const result = await alice.run("send", "Bob", "s", "b");
    return result.code !== 0 && result;
  });
  expect(last.code).toBe(6);
  expect(last.stderr).toContain("no more messages today");
});

test("a capture sends for an identity that cannot reach the server itself", async () => {
  const server = await startNtfy();
  const home = await host("Host", server);
  const alice = await home.repo("alice", "Alice");
  await home.listen("capture");
  await alice.with({ env: { http_proxy: "http://127.0.0.1:1" } }).send("Bob", "s", "b");
  expect((await server.messages()).filter(({ title }) => title === "Alice→Bob: s")).toHaveLength(1);
});
