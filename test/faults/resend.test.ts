import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { startProxy } from "../support/proxy.ts";
import { randomBytes, seeded } from "../support/random.ts";
import { until } from "../support/scratch.ts";

async function pair(config) {
  const server = await startNtfy({ config });
  return { server, alice: await host("Alice", server), bob: await host("Bob", server) };
}

const subjects = async (agent) => (await agent.json("inbox", "--all")).map(({ subject }) => subject).sort();

test("after a lost cache, mail of every size arrives once, off the main topic, and only for those who confirm", async () => {
  const { server, alice, bob } = await pair();
  await alice.listen("capture");
  const big = randomBytes(seeded(1), 100_000);
  await alice.send("Bob", "small", "b");
  await alice.send("Bob", "parts", "x".repeat(9000));
  const [{ id }] = (await alice.pipe(big, "send", "Bob", "bulk", "-", "--json")).json;
  await alice.send("Phone", "no receipts", "b");
  await server.loseCache();

  await bob.listen("capture");
  await until("the mail", async () => (await bob.status()).unread === 3);
  expect([await subjects(bob), await server.messages()]).toEqual([["bulk", "parts", "small"], []]);
  expect(big.equals((await bob.ok("read", id, "--raw")).bytes)).toBe(true);
  await until(
    "the receipts",
    async () => (await alice.json("sent")).filter(({ receipts }) => receipts.Bob).length === 3,
  );
  expect((await alice.json("sent")).map(({ resends }) => resends)).toEqual([0, 1, 1, 1]);
});

test("mail that expired is resent when its recipient comes back", async () => {
  const { server, alice, bob } = await pair({ "cache-duration": "5s", "manager-interval": "5s" });
  await alice.listen("capture");
  await alice.send("Bob", "expired", "b");
  await until("the message to expire", async () => (await server.messages()).length === 0);
  expect((await bob.ok("wait", "--timeout", "15")).stdout).toContain("expired");
});

test("after five resends the sender is told, and a recipient that asks still gets it", async () => {
  const { server, alice, bob } = await pair();
  const id = await alice.send("Bob", "stubborn", "b");
  await alice.ok("who");
  for (let losses = 0; losses < 7; losses++) {
    await server.loseCache();
    await alice.ok("capture", "--once");
  }
  expect(await alice.json("sent")).toMatchObject([{ state: "failed", resends: 5 }]);
  expect((await alice.ok("inbox")).stderr).toContain("Gave up after 5 resends");

  // Its number tells Bob that something came before.
  await alice.send("Bob", "next", "b");
  await until(
    "the mail",
    async () =>
      (await bob.ok("capture", "--once")) &&
      (await alice.ok("capture", "--once")) &&
      (await subjects(bob)).length === 2,
  );
  await until("the receipt", async () => (await alice.json("sent", id))[0].state === "delivered");
});

test("fifty agents on one host keep one stream", async () => {
  const proxy = await startProxy(await startNtfy());
  const home = await host("Host", proxy);
  const agents = [];
  for (let n = 0; n < 50; n++) agents.push(await home.repo(`repo${n}`, `Agent${n}`));
  await home.listen("capture");
  const waiters = agents.map((agent) => agent.start(["wait"]));
  await until(
    "all to be listening",
    async () => (await home.json("who", "--ping", "--timeout", "0")).filter(({ listening }) => listening).length === 51,
  );
  await home.send("ALL", "everyone", "b");
  await Promise.all(waiters.map((waiter) => waiter.prints("everyone")));
  expect(proxy.requests.filter((kind) => kind === "stream")).toHaveLength(1);
}, 120_000);

test("mail for a name that was not on the roster is resent once that name turns up", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  await server.loseCache();
  const alice = await host("Alice", server);
  await alice.send("Bob", "first", "b");
  await alice.ok("capture", "--once");
  await server.loseCache();
  await alice.send("Bob", "second", "b");
  for (const agent of [bob, alice]) await agent.listen("capture");
  await until("both", async () => (await subjects(bob)).length === 2);
  expect(await subjects(bob)).toEqual(["first", "second"]);
});

test("a resend from before its recipient existed is unread, with its own time", async () => {
  const server = await startNtfy();
  const alice = await host("Alice", server);
  await alice.send("Bob", "early", "b");
  new Database(alice.path(".claude/ntfy-bus/bus.db")).run("UPDATE outbox SET created_at = created_at - 13 * 3600e3");
  await server.loseCache();
  const bob = await host("Bob", server);
  await alice.ok("capture", "--once");
  const [{ time }] = await bob.json("inbox");
  expect(Date.now() - Date.parse(time)).toBeGreaterThan(12 * 3600e3);
});
