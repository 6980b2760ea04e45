import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { until } from "../support/scratch.ts";

const labels = async (agent, ...flags) =>
  (await agent.json("inbox", ...flags)).map(({ subject, trust }) => `${subject} ${trust}`).sort();

async function pair(config) {
  const server = await startNtfy();
  const republish = (packet, changes) => {
    const { title, message, tags, priority = 3, topic } = { ...packet, ...changes };
    return server.publish(title, message, { tags: tags.join(), priority }, topic);
  };
  return { server, republish, alice: await host("Alice", server), bob: await host("Bob", server, config) };
}

test("altered and replayed mail does not wake", async () => {
  const { server, republish, alice, bob } = await pair();
  await alice.send("Bob", "real", "b");
  expect(await labels(bob)).toEqual(["real verified"]);
  const real = (await server.messages()).at(-1);
  await republish(real);
  await republish(real, { title: "Alice→Bob: retitled" });
  await republish(real, { message: "another body" });
  await republish(real, { title: "Alice→Bob: stripped", tags: real.tags.filter((tag) => !/^(?:k|sig)=/.test(tag)) });
  expect((await bob.run("wait", "--timeout", "0.5")).code).toBe(4);
  expect(await labels(bob)).toEqual(["retitled forged", "stripped forged"]);
});

test("an answer that is turned to another question does not answer it", async () => {
  const { server, republish, alice, bob } = await pair();
  const first = await bob.send("Alice", "go?", "one");
  await alice.ok("reply", first, "yes");
  const answer = (await server.messages()).at(-1);
  const ask = bob.start(["ask", "Alice", "go?", "two", "--raw"]);
  const { id } = await until("the question", async () => (await alice.json("inbox", "--peek"))[0]);
  await republish(answer);
  await republish(answer, { tags: answer.tags.map((tag) => tag.replace(first, id)) });
  await alice.ok("reply", id, "no");
  expect((await ask.exit()).stdout).toBe("no");
});

test("a second host's key is new until it is trusted, and its receipts do not count before", async () => {
  const { server, alice, bob } = await pair();
  const twin = await host("Alice", server);
  await alice.send("Bob", "first", "b");
  await twin.send("Bob", "second", "b");
  expect(await labels(bob, "--peek")).toEqual(["first verified", "second new-key"]);
  const id = await bob.send("Alice", "s", "b");
  await twin.ok("inbox");
  expect(await bob.json("sent", id)).toMatchObject([{ state: "published" }]);
  expect((await bob.status()).warnings.join()).toContain("ntfy-bus trust Alice");

  const third = await host("Alice", server);
  expect((await bob.run("trust", "alice")).stderr).toContain("several new keys");
  await bob.ok("trust", "alice", `--key=${(await twin.status()).key.slice(0, 8)}`);
  await alice.send("Bob", "third", "b");
  await third.send("Bob", "fourth", "b");
  expect(await labels(bob)).toEqual(["first verified", "fourth new-key", "second verified", "third verified"]);

  await bob.ok("trust", "Alice", "--only");
  await alice.send("Bob", "old key", "b");
  expect(await labels(bob)).toEqual(["old key new-key"]);
});

test("require_verified withholds unsigned and new-key mail, until the key is trusted", async () => {
  const { server, alice, bob } = await pair({ require_verified: true });
  await alice.send("Bob", "signed", "b");
  await server.publish("Alice→Bob: plain", "b");
  await (await host("Alice", server)).send("Bob", "twin", "b");
  const inbox = await bob.ok("inbox", "--json");
  expect([inbox.json.map(({ subject }) => subject), inbox.stderr]).toEqual([
    ["signed"],
    expect.stringContaining("withholds"),
  ]);
  expect(await labels(bob, "--all")).toEqual(["plain unsigned", "signed verified", "twin new-key"]);
  await bob.ok("trust", "Alice");
  expect((await bob.ok("wait", "--timeout", "5")).stdout).toContain("twin");
});
