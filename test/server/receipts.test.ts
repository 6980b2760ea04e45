import { expect, test } from "bun:test";
import { cpSync, rmSync } from "node:fs";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { until } from "../support/scratch.ts";
import { lose, newKey, packet, post, signed, tagsOf } from "../support/wire.ts";

const STATE = ".claude/ntfy-bus";

async function pair() {
  const server = await startNtfy();
  return { server, bob: await host("Bob", server), alice: await host("Alice", server) };
}

function copyFolder(from, to) {
  rmSync(to, { recursive: true, force: true });
  cpSync(from, to, { recursive: true });
}

const stateOf = async (agent, id) => (await agent.json("sent", id))[0].state;

/** Alice goes back to a backup, from before a message that Bob has read. */
async function restoredPair() {
  const { server, alice, bob } = await pair();
  await alice.send("Bob", "before the backup", "b");
  copyFolder(alice.path(STATE), alice.path("backup"));
  await alice.send("Bob", "after the backup", "b");
  expect(await bob.json("inbox")).toHaveLength(2);
  copyFolder(alice.path("backup"), alice.path(STATE));
  return { server, alice, bob };
}

test("after a sender is restored from a backup, old receipts do not confirm new mail, which is resent", async () => {
  const { server, alice, bob } = await restoredPair();
  const id = await alice.send("Bob", "new", "b");
  expect(await stateOf(alice, id)).toBe("published");

  await server.loseCache();
  for (const agent of [alice, bob]) await agent.ok("capture", "--once");
  expect(await bob.json("inbox")).toMatchObject([{ id, trust: "verified" }]);
  expect(await stateOf(alice, id)).toBe("read");
});

test("a restored sender's new mail is delivered, and not read, while it lies unread", async () => {
  const { alice, bob } = await restoredPair();
  const id = await alice.send("Bob", "new", "b");
  await bob.ok("capture", "--once");
  expect(await stateOf(alice, id)).toBe("delivered");
});

test("two clones of one host each get the receipts for their own mail", async () => {
  const { server, alice, bob } = await pair();
  await alice.send("Bob", "before the cloning", "b");
  const clone = await host("Alice", server);
  copyFolder(alice.path(STATE), clone.path(STATE));
  const [read, unread] = [await alice.send("Bob", "s", "one"), await clone.send("Bob", "s", "two")];
  await bob.ok("read", read);
  expect([await stateOf(alice, read), await stateOf(clone, unread)]).toEqual(["read", "delivered"]);
});

test("reading other text under a message's id and number does not confirm that message", async () => {
  const { server, alice, bob } = await pair();
  const id = await alice.send("Bob", "s", "real");
  const real = (await server.messages()).at(-1);
  const { t, s, n } = tagsOf(real);
  lose(server, real);
  await post(server, packet(real.title, "unsigned", { id, t, s, n }));
  await post(server, signed(packet("Eve→Bob: s", "from Eve", { id, t, s, n }), newKey()));
  expect((await bob.json("inbox")).map(({ body }) => body).sort()).toEqual(["from Eve", "unsigned"]);
  expect((await alice.json("sent", id))[0].receipts).toEqual({});

  for (const agent of [alice, bob]) await agent.ok("capture", "--once");
  expect(await bob.json("inbox")).toMatchObject([{ body: "real", trust: "verified" }]);
  expect(await stateOf(alice, id)).toBe("read");
});

test("receipts that a passing denial kept back are sent later, and the denial is reported", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  const allow = async (topics) => {
    await server.stop();
    await server.start({ "auth-access": [`fleet:${topics}:rw`] });
  };
  const id = await alice.send("Bob", "s", "b");
  await allow("agent-bus");
  expect((await bob.ok("capture", "--once")).stderr).toContain("403");
  await bob.ok("inbox");
  await allow("agent-bus*");
  await bob.ok("capture", "--once");
  expect(await stateOf(alice, id)).toBe("read");
});

test("lost mail is resent to a name that has a key, even if no receipt of its has been seen", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  await server.loseCache();
  const alice = await host("Alice", server);
  await bob.send("Alice", "hello", "b");
  await alice.ok("inbox");
  const id = await alice.send("Bob", "s", "b");
  await server.loseCache();
  await alice.ok("capture", "--once");
  expect(await bob.json("inbox")).toMatchObject([{ id }]);
});

test("whoever confirms or answers for a group is named", async () => {
  const { alice, bob } = await pair();
  bob.configure({ recipient_filters: ["Team"] });
  await bob.ok("inbox");
  const untilRead = alice.start(["send", "Team", "news", "b", "--until", "read"]);
  const ask = alice.start(["ask", "Team", "go?", "b", "--raw"]);
  await until("both", async () => (await bob.status()).unread === 2);
  const { id } = (await bob.json("inbox")).find(({ subject }) => subject === "go?");
  await bob.ok("reply", id, "yes");
  expect((await untilRead.exit()).stderr).toMatch(/Bob confirmed it for team/i);
  expect(await ask.exit()).toMatchObject({ stdout: "yes", stderr: expect.stringContaining("Bob answered for Team") });
});
