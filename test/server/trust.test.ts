import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { randomBytes, seeded } from "../support/random.ts";
import { until } from "../support/scratch.ts";
import { BULK, CONTROL, hash, lose, newKey, packet, post, signed, tagsOf } from "../support/wire.ts";

const LARGE = randomBytes(seeded(1), 35_000).toString("hex");

/** A host announces its key as it is set up. */
async function fleet(...names) {
  const server = await startNtfy();
  const hosts = {};
  for (const name of names) hosts[name.toLowerCase()] = await host(name, server);
  return { server, ...hosts };
}

const labels = async (agent) =>
  Object.fromEntries((await agent.json("inbox")).map(({ subject, trust }) => [subject, trust]));

/** The hash of each body that is shown as whole and verified. */
const verifiedBodies = async (agent) =>
  (await agent.json("inbox", "--all"))
    .filter(({ trust, incomplete }) => trust === "verified" && !incomplete)
    .map(({ body }) => hash(body));

const fetchTried = (agent, id) =>
  until("the body to be fetched or given up", async () => {
    await agent.ok("capture", "--once");
    return (await agent.json("inbox", "--all")).find((message) => message.id === id);
  });

const wrongPart = (id) => ({
  ...packet("bulk part", Buffer.alloc(3000, "x").toBase64(), { id, t: undefined, part: 1, enc: "b64" }),
  topic: BULK,
});

const standIn = (id) => packet("Alice→Bob: large", "not from Alice", { id, H: hash(LARGE) });

test("a stranger's part and text, posted after a large body, do not take its place", async () => {
  const { server, alice, bob } = await fleet("Bob", "Alice");
  const id = await alice.send("Bob", "large", LARGE);
  await post(server, wrongPart(id));
  await fetchTried(bob, id);
  await post(server, standIn(id));
  expect(await verifiedBodies(bob)).toEqual([hash(LARGE)]);
});

test("a stranger's part and text, posted before a large body, do not keep it out", async () => {
  const { server, alice, bob } = await fleet("Bob", "Alice");
  const id = await alice.send("Bob", "large", LARGE);
  const real = [...(await server.messages(BULK)), ...(await server.messages())].filter((one) => tagsOf(one).id === id);
  lose(server, ...real);
  for (const one of [wrongPart(id), standIn(id)]) await post(server, one);
  expect(await labels(bob)).toEqual({ large: "unsigned" });
  for (const one of real) await post(server, one);
  expect(await verifiedBodies(bob)).toEqual([hash(LARGE)]);
});

test("a body that lacks a part is completed neither by unsigned text nor by another key's", async () => {
  const { server, alice, bob } = await fleet("Bob", "Alice");
  const id = await alice.send("Bob", "large", LARGE);
  lose(server, (await server.messages(BULK)).at(-1));
  expect(await fetchTried(bob, id)).toHaveProperty("incomplete");
  for (const key of [undefined, newKey()]) await post(server, signed(standIn(id), key));
  await bob.ok("inbox", "--json");
  expect(await verifiedBodies(bob)).toEqual([]);
  expect((await alice.json("sent", id))[0].receipts).toEqual({});
});

test.each(["another host", "the sender's host"])(
  "an alias on %s confirms for a group, but not for a name that has a key",
  async (place) => {
    const { server, alice, bob } = await fleet("Bob", "Alice");
    const eve = place === "another host" ? await host("Eve", server) : await alice.repo("eve", "Eve");
    eve.configure({ recipient_filters: ["Bob", "Reviewer"] }, eve.cwd);
    if (eve.home === alice.home) await eve.ok("trust");
    await eve.ok("inbox");
    const id = await alice.send("Bob", "to Bob", "b");
    await alice.send("Reviewer", "to the group", "b");
    expect(await eve.json("inbox")).toHaveLength(2);
    expect((await alice.json("sent")).map(({ state, receipts }) => [state, receipts])).toEqual([
      ["read", { Reviewer: "read" }],
      ["published", {}],
    ]);

    await server.loseCache();
    for (const agent of [alice, bob]) await agent.ok("capture", "--once");
    expect(await bob.json("inbox")).toMatchObject([{ id }]);
  },
);

test("an alias ends neither an ask nor an --until for a name that has a key", async () => {
  const { alice, bob, eve } = await fleet("Bob", "Eve", "Alice");
  eve.configure({ recipient_filters: ["Bob"] });
  await eve.ok("inbox");
  const untilRead = alice.start(["send", "Bob", "news", "b", "--until", "read"]);
  const ask = alice.start(["ask", "Bob", "go?", "b", "--raw"]);
  await until("both", async () => (await eve.status()).unread === 2);
  const { id } = (await eve.json("inbox")).find(({ subject }) => subject === "go?");
  await eve.ok("reply", id, "from Eve");
  await eve.send("Alice", "Re: go?", "from Eve, by subject");
  await bob.ok("reply", id, "from Bob");
  expect([(await ask.exit()).stdout, untilRead.isRunning]).toEqual(["from Bob", true]);
  await bob.ok("inbox");
  expect((await untilRead.exit()).code).toBe(0);
});

const STRANGERS = [
  ["an unsigned packet", "Alice", undefined],
  ["another name's packet", "Eve", newKey()],
];

test.each(STRANGERS)("%s with a sender's number does not confirm that sender's mail", async (_, from, key) => {
  const { server, alice, bob } = await fleet("Bob", "Alice");
  const id = await alice.send("Bob", "lost", "b");
  const real = (await server.messages()).at(-1);
  const { s, n } = tagsOf(real);
  lose(server, real);
  await post(server, signed(packet(`${from}→Bob: other`, "b", { s, n }), key));
  expect(await bob.json("inbox")).toMatchObject([{ subject: "other" }]);
  expect((await alice.json("sent", id))[0].receipts).toEqual({});
});

test.each(STRANGERS)("%s neither makes a hole in a sender's numbers nor fills one", async (_, from, key) => {
  const { server, bob } = await fleet("Bob");
  const own = newKey();
  const numbered = (name, n, by) => post(server, signed(packet(`${name}→Bob: s`, "b", { s: "counter", n }), by));
  await numbered("Alice", 1, own);
  await numbered(from, 1e14, key);
  expect(await bob.status()).toMatchObject({ unread: 2, warnings: [] });

  await numbered(from, 2, key);
  await numbered("Alice", 3, own);
  expect((await bob.ok("inbox")).stderr).toContain("1 message that Alice sent on this bus never arrived");
});

test("a name that only looks like a pinned one has a new key, until it is trusted", async () => {
  const { server, bob } = await fleet("Bob");
  const senders = {
    pinned: ["Alice", "verified"],
    "variation selector": ["Alice\ufe0f", "new-key"],
    "grapheme joiner": ["Al\u034fice", "new-key"],
    Cyrillic: ["\u0410lice", "new-key"],
    Greek: ["\u0391lice", "new-key"],
    "capital i": ["AIice", "new-key"],
    "the reader's own": ["B\u043eb", "new-key"],
    similar: ["Alicia", "verified"],
    "another script": ["Борис", "verified"],
  };
  const keys = new Map();
  const send = (name, subject) =>
    post(
      server,
      signed(
        packet(`${name}→Bob: ${subject}`, "b"),
        keys.getOrInsertComputed(name, () => newKey()),
      ),
    );
  for (const [subject, [name]] of Object.entries(senders)) await send(name, subject);
  expect(await labels(bob)).toEqual(
    Object.fromEntries(Object.entries(senders).map(([subject, [, label]]) => [subject, label])),
  );

  await bob.ok("trust", senders.Cyrillic[0]);
  for (const subject of ["pinned", "Cyrillic", "Greek"]) await send(senders[subject][0], subject);
  expect(await labels(bob)).toMatchObject({ pinned: "verified", Cyrillic: "verified", Greek: "new-key" });
});

test("copies of a request for missed mail use up no resends, of that mail or of later mail", async () => {
  const { server, alice, bob } = await fleet("Bob", "Alice");
  for (const body of ["1", "2", "3"]) await alice.send("Bob", "s", body);
  lose(server, (await server.messages()).at(-2));
  await bob.ok("inbox");
  const request = (await server.messages(CONTROL)).findLast(({ message }) => message.includes('"missed":true'));
  await alice.ok("capture", "--once");
  await alice.send("Bob", "s", "4");
  const resends = async () => (await alice.json("sent")).map((message) => message.resends);
  const before = await resends();
  expect(before.map(Boolean)).toEqual([false, false, true, false]);

  for (const topic of [CONTROL, CONTROL, undefined]) {
    await post(server, { ...request, topic });
    await alice.ok("capture", "--once");
  }
  expect(await resends()).toEqual(before);
});

test.each([
  ["unsigned", undefined, 1],
  ["signed", newKey(), 10],
])("one %s message at the hop limit does not silence the session that it wakes", async (_, key, most) => {
  const { server, bob, carol } = await fleet("Bob", "Carol");
  const session = bob.with({ env: { NTFY_BUS_SESSION: "test:one" } });
  await post(server, signed(packet("Eve→Bob: far", "b", { hop: 100 }), key));
  await session.ok("wait", "--timeout", "10");
  await session.send("Carol", "unrelated", "b");
  const unrelated = (await server.messages()).findLast(({ title }) => title === "Bob→Carol: unrelated");
  expect(Number(tagsOf(unrelated).hop ?? 0)).toBeLessThanOrEqual(most);
  expect((await carol.ok("wait", "--timeout", "10")).stdout).toContain("unrelated");
});
