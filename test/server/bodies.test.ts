import { expect, test } from "bun:test";
import { draftOf, encodeMessage } from "../../src/protocol/encode.ts";
import { digest } from "../../src/protocol/packet.ts";
import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy, TOPIC } from "../support/ntfy.ts";
import { randomBytes, seeded } from "../support/random.ts";

const MIB = 1024 * 1024;
const random = seeded(1);
const BODIES = {
  "one byte": "x",
  "one space": " ",
  "edge whitespace": "\n\t \u00a0 middle \u2003\r\n",
  "long edge whitespace": `${" ".repeat(5000)}x${"\n".repeat(5000)}`,
  CRLF: "a\r\nb\r\n",
  BOM: "\ufeffa",
  NUL: "a\0b",
  "invalid UTF-8": Buffer.from([0x61, 0xff, 0xfe, 0xc3]),
  "an emoji across a part boundary": `${"a".repeat(3998)}🙂${"b".repeat(10)}`,
  "the largest readable text": "é".repeat(32_000),
  "the smallest bulk text": "a".repeat(64_001),
  "the largest binary in parts": randomBytes(random, 48_000),
  "4 MiB that does not compress": randomBytes(random, 4 * MIB),
};

async function pair(options) {
  const server = await startNtfy(options);
  return { server, alice: await host("Alice", server), bob: await host("Bob", server) };
}

test.each(["ntfy", "local"])("any bytes come back exactly over %s", async (transport) => {
  const me = transport === "local" && (await host("Bob"));
  const { alice, bob } = me ? { alice: me, bob: me } : await pair();
  for (const [name, body] of Object.entries(BODIES)) {
    const [{ id, state }] = (await alice.pipe(body, "send", "Bob", name, "-", "--json")).json;
    const { bytes } = await bob.ok("read", id, "--raw");
    expect({ name, state, hash: digest(bytes) }).toEqual({ name, state: "published", hash: digest(body) });
  }
});

test("a 30 KB diff is one message and one wake, and applies", async () => {
  const { server, alice, bob } = await pair();
  const [source, target] = [await alice.repo("work"), await bob.repo("work")];
  const content = Array.from({ length: 1500 }, (_, n) => `  line ${n} of the file \n`).join("");
  alice.write("work/file", content);
  await source.git("add", "-N", "file");
  const waiter = await bob.listen("wait");
  const [{ id }] = (await source.shell("git diff | ntfy-bus send Bob patch - --json")).json;

  expect((await waiter.exit()).stdout).toContain('1 unread message for Bob: Alice "patch".');
  expect((await target.shell('ntfy-bus read "$1" --raw | git apply --whitespace=nowarn', id)).code).toBe(0);
  expect(bob.read("work/file")).toBe(content);
  const parts = (await server.messages()).filter(({ title }) => title.includes("patch"));
  expect(parts[0].title).toBe(`Alice→Bob: patch (1/${parts.length})`);
  expect(parts.map(({ priority }) => priority)).toEqual([undefined, ...parts.slice(1).map(() => 1)]);
});

test("a bulk body puts one header on the topic, and is refused where the bulk topic is denied", async () => {
  const { server, alice } = await pair({ access: "agent-bus*" });
  const before = (await server.messages()).length;
  expect((await alice.pipe(randomBytes(random, 100_000), "send", "Bob", "big", "-")).code).toBe(0);
  expect((await server.messages()).slice(before)).toMatchObject([{ title: "Alice→Bob: big" }]);

  await server.stop();
  await server.start({ "auth-access": ["fleet:agent-bus:rw"] });
  const refused = await alice.pipe(randomBytes(random, 100_000), "send", "Bob", "big", "-");
  expect(refused.code).toBe(5);
  expect(refused.stderr).toContain("agent-bus-bulk");
});

test("a long send shows progress and the time left on a terminal", async () => {
  const config = { "visitor-request-limit-burst": 30, "visitor-request-limit-replenish": "20ms" };
  const server = await startNtfy({ isLimited: true, config });
  const alice = await host("Alice", server);
  await Bun.write(alice.path("big"), randomBytes(random, 200_000));
  const screen = [];
  const terminal = { data: (_, data) => screen.push(Buffer.from(data)) };
  const command = ["sh", "-c", '"$0" send Bob big - < big', binary()];
  expect(await Bun.spawn(command, { env: alice.env, cwd: alice.cwd, terminal }).exited).toBe(0);
  expect(screen.join("")).toMatch(/sending part \d+ of \d+, about \d+ s left/);
});

test("a body over the limit and endless stdin are refused, and nothing is queued", async () => {
  const alice = await host("Alice");
  for (const source of [`head -c ${4 * MIB + 1} /dev/zero`, "yes"]) {
    const result = await alice.shell(`${source} | ntfy-bus send Bob s -`);
    expect(result.code).toBe(2);
    expect(result.stderr).toContain("limit of 4 MiB");
  }
  expect(await alice.json("sent")).toEqual([]);
});

test("a claim of a million parts and a compression bomb are refused", async () => {
  const { server, bob } = await pair();
  const publish = ({ title, message, tags, topic }) => server.publish(title, message, { tags: tags.join() }, topic);
  const partsOf = (id, body) => encodeMessage({ id, title: `Ann→Bob: ${id}`, body, priority: 3 }, 4000);
  const [small] = partsOf("million", Buffer.from("x"));
  await publish(draftOf(small, TOPIC, { part: 1, parts: 1e6 }));
  await publish(draftOf(small, TOPIC, { bulk: 1e6 }));
  for (const part of partsOf("bomb", Buffer.alloc(200 * MIB)))
    await publish(draftOf(part, part.isBulk ? `${TOPIC}-bulk` : TOPIC));

  const inbox = await bob.ok("inbox", "--json");
  expect(inbox.stderr).toContain("past a limit");
  expect(inbox.json).toMatchObject([{ id: "bomb", incomplete: expect.stringContaining("more than 4 MiB") }]);
  expect((await bob.run("read", "bomb", "--raw")).code).toBe(1);
});
