import { expect, test } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import { host } from "../support/host.ts";
import { startNtfy, TOPIC } from "../support/ntfy.ts";
import { startProxy } from "../support/proxy.ts";
import { randomBytes, seeded } from "../support/random.ts";
import { until } from "../support/scratch.ts";
import { hash } from "../support/wire.ts";

const STATE = ".claude/ntfy-bus";
const MIB = 1024 * 1024;

/** An unsigned packet in our format. */
function publish(server, title, text, tags, topic = TOPIC) {
  return server.publish(title, text, { tags: `bus=1,h=${hash(text)},${tags}` }, topic);
}

async function flood(count, publishOne) {
  for (let n = 0; n < count; n += 20) await Promise.all(Array.from({ length: 20 }, (_, more) => publishOne(n + more)));
}

/** Sends Bob a real bulk body, and waits until he has it whole. */
async function expectBulkToArrive(server, bob) {
  const body = randomBytes(seeded(1), 70_000);
  const [{ id }] = (await (await host("Alice", server)).pipe(body, "send", "Bob", "real", "-", "--json")).json;
  await until("the real body", async () => body.equals((await bob.run("read", id, "--raw")).bytes));
}

test.each([
  ["each with its own part", (n) => `bomb${n}`],
  ["all on one part", () => "bomb"],
])("small unsigned packets that unpack to 4 MiB, %s, do not fill the store", async (_, idOf) => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  const body = Buffer.alloc(4 * MIB, "x ");
  const [packed, whole] = [Bun.zstdCompressSync(body).toBase64(), hash(body)];
  for (const id of new Set(Array.from({ length: 20 }, (_, n) => idOf(n))))
    await publish(server, "bulk part", packed, `id=${id},part=1,enc=b64`, `${TOPIC}-bulk`);
  await flood(20, (n) => publish(server, `Eve→Bob: bomb ${n}`, "large", `id=${idOf(n)},bulk=1,H=${whole}`));

  await bob.run("capture", "--once");
  await expectBulkToArrive(server, bob);
  const sizes = readdirSync(bob.path(STATE)).map((name) => statSync(bob.path(`${STATE}/${name}`)).size);
  expect(sizes.reduce((sum, size) => sum + size) / MIB).toBeLessThan(20);
});

test.each([
  ["headers with no parts", (server, n) => publish(server, "Eve→Bob: s", "large", `id=none${n},bulk=9,H=${hash("")}`)],
  ["attachments with no file", (server, n, url) => server.publish("Eve→Bob: s", "b", { attach: `${url}/file/no${n}` })],
])("500 %s do not hold up inbox, or a real body", async (_, publishOne) => {
  const server = await startNtfy();
  const proxy = await startProxy(server);
  const bob = await host("Bob", proxy);
  await flood(500, (n) => publishOne(server, n, proxy.url));
  await server.publish("Ann→Bob: plain", "the gate is green");

  // A server that is 30 ms away, so that a request for each would show on any machine.
  proxy.fault = () => ({ stall: 30 });
  const inbox = bob.start(["inbox"]);
  await until("inbox to end", () => !inbox.isRunning, 6000);
  expect((await inbox.exit()).stdout).toContain("the gate is green");
  proxy.fault = () => undefined;
  await expectBulkToArrive(server, bob);
});

test.each([
  ["plain", () => undefined],
  ["tagged", (n) => ["bus=1", `id=set${n}`, `h=${hash(`${n}`)}`, "part=1", "of=2", `H=${hash("")}`]],
])("%s part sets with one title cost no more than those with a title each", async (_, tagsOf) => {
  // From the JSONL file, as publishing this many would take longer than reading them.
  async function timeToRead(subjectOf) {
    const me = await host("Me");
    const packet = { time: Math.floor(Date.now() / 1000), event: "message", topic: TOPIC };
    const lines = Array.from({ length: 6000 }, (_, n) => ({
      id: `part${n}`,
      title: `Eve→Me: ${subjectOf(n)} (1/2)`,
      message: `${n}`,
      tags: tagsOf(n),
    }));
    lines.push({ id: "last", title: "Ann→Me: whole", message: "the gate is green" });
    me.write(".claude/ntfy-inbox.jsonl", lines.map((line) => `${JSON.stringify({ ...packet, ...line })}\n`).join(""));
    const start = performance.now();
    expect((await me.ok("inbox")).stdout).toContain("the gate is green");
    return performance.now() - start;
  }
  const baseline = await timeToRead((n) => `log ${n}`);
  expect(await timeToRead(() => "log")).toBeLessThan(3 * baseline + 1500);
});

test("200 headers on parts that unpack to 4 MiB in 16 ways do not hold up inbox", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  for (let n = 0; n < 16; n++) {
    const packed = Bun.zstdCompressSync(Buffer.alloc(4 * MIB, `${n} `)).toBase64();
    await publish(server, "bulk part", packed, "id=bomb,part=1,enc=b64", `${TOPIC}-bulk`);
  }
  await flood(200, (n) => publish(server, `Eve→Bob: ${n}`, "large", `id=bomb,bulk=1,H=${hash(`${n}`)}`));
  // A command gives its fetching two seconds, which is enough only if each way is unpacked once.
  expect((await bob.status()).unread).toBe(200);
  const inbox = bob.start(["inbox"]);
  await until("inbox to end", () => !inbox.isRunning, 10_000);
  expect(inbox.stdout).toContain("does not match its hash");
});
