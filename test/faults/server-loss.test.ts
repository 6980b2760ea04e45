import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { newerNtfy } from "../support/newer-ntfy.ts";
import { startNtfy, TOPIC } from "../support/ntfy.ts";
import { randomBytes, seeded } from "../support/random.ts";
import { onCleanup, until } from "../support/scratch.ts";
import { BULK, CONTROL, hash, lose, tagsOf } from "../support/wire.ts";

async function pair(server) {
  return { bob: await host("Bob", server), alice: await host("Alice", server) };
}

const packetsOf = async (server, id, topic) => (await server.messages(topic)).filter((one) => tagsOf(one).id === id);

async function sendLarge(alice, seed) {
  const body = randomBytes(seeded(seed), 60_000);
  return { body, id: (await alice.pipe(body, "send", "Bob", "large", "-", "--json")).json[0].id };
}

/** Both sides take turns, as on timers, until Bob has each of these whole, and once. */
async function expectArrival({ alice, bob }, messages) {
  let inbox = [];
  await until(
    () => `${messages.length} whole, of ${JSON.stringify(inbox.map(({ incomplete }) => incomplete ?? "whole"))}`,
    async () => {
      for (const agent of [bob, alice]) await agent.ok("capture", "--once");
      inbox = await bob.json("inbox", "--peek");
      return inbox.filter(({ incomplete }) => !incomplete).length >= messages.length;
    },
  );
  const arrived = inbox.map(({ id, body, encoding, trust }) => `${id} ${hash(Buffer.from(body, encoding))} ${trust}`);
  expect(arrived.sort()).toEqual(messages.map(({ id, body }) => `${id} ${hash(body)} verified`).sort());
}

test("the newest message is resent each time it is lost, though an older one is still there unconfirmed", async () => {
  const server = await startNtfy();
  await host("Carol", server);
  const { alice, bob } = await pair(server);
  await alice.send("Carol", "older", "b");
  const id = await alice.send("Bob", "newest", "b");
  for (const [losses, topic] of [TOPIC, CONTROL].entries()) {
    lose(server, ...(await packetsOf(server, id, topic)));
    await alice.ok("capture", "--once");
    expect((await alice.json("sent")).map(({ resends }) => resends)).toEqual([losses + 1, 0]);
  }
  await expectArrival({ alice, bob }, [{ id, body: "b" }]);
});

test("a message whose last part is lost is resent", async () => {
  const server = await startNtfy();
  const hosts = await pair(server);
  const body = "x".repeat(9000);
  const id = await hosts.alice.send("Bob", "parts", body);
  lose(server, (await packetsOf(server, id)).at(-1));
  await expectArrival(hosts, [{ id, body }]);
});

test("a large body that has lost one part, but not its header, is resent", async () => {
  const server = await startNtfy();
  const hosts = await pair(server);
  const message = await sendLarge(hosts.alice, 1);
  lose(server, (await packetsOf(server, message.id, BULK))[5]);
  await expectArrival(hosts, [message]);
});

// The cap is to these bodies as 10 MiB is to bodies of 4 MiB. With three, one resend pushes another out.
test.each([2, 3])("%d large bodies arrive, though the server's replay holds less than two", async (count) => {
  // What an invitation grants, and no more.
  const config = { "auth-access": [TOPIC, CONTROL, BULK].map((topic) => `fleet:${topic}:rw`) };
  const server = newerNtfy(await startNtfy({ access: TOPIC, config }), { replayCap: 150_000 });
  const hosts = await pair(server);
  const messages = [];
  for (let n = 0; n < count; n++) messages.push(await sendLarge(hosts.alice, n));
  await expectArrival(hosts, messages);
  expect(server.truncated).toContain(BULK);
  await hosts.bob.ok("capture", "--once");
  expect((await hosts.alice.json("sent")).map(({ state }) => state)).toEqual(messages.map(() => "delivered"));
});

test("mail that others' traffic has pushed out of the replay arrives", async () => {
  const server = newerNtfy(await startNtfy(), { replayCap: 20_000 });
  const hosts = await pair(server);
  const id = await hosts.alice.send("Bob", "buried", "b");
  for (let n = 0; n < 6; n++) await server.publish("Ann→Carol: noise", "x".repeat(4000));
  await expectArrival(hosts, [{ id, body: "b" }]);
  expect(server.truncated).toContain(TOPIC);
});

/** A reverse proxy, which gives its `own` answer for as long as it has one. */
function reverseProxy(server) {
  const front = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { method, headers } = request;
      const { pathname, search } = new URL(request.url);
      const body = method === "GET" ? undefined : await request.bytes();
      if (!proxy.own) return fetch(server.url + pathname + search, { method, headers, body, decompress: false });
      if (body) proxy.turnedAway++;
      return proxy.own();
    },
  });
  onCleanup(() => void front.stop(true));
  const proxy = { url: front.url.origin, own: undefined, turnedAway: 0 };
  return proxy;
}

test.each([
  ["404", () => new Response("404 page not found", { status: 404 })],
  ["redirect", () => new Response(null, { status: 302, headers: { location: "/maintenance" } })],
  ["HTML page", () => new Response("<html>Back soon</html>", { headers: { "content-type": "text/html" } })],
  ["401", () => Response.json({ message: "Unauthorized" }, { status: 401 })],
])("once an endpoint has worked, a reverse proxy's %s leaves mail queued", async (_, answer) => {
  const server = await startNtfy();
  const proxy = reverseProxy(server);
  const alice = await host("Alice", proxy);
  await alice.send("Bob", "before", "b");
  proxy.own = answer;
  const { code, json } = await alice.run("send", "Bob", "during", "b", "--timeout", "0", "--json");
  expect([code, json[0]?.state, proxy.turnedAway > 0]).toEqual([6, "queued", true]);

  // A timer's command, which would not try refused credentials again.
  proxy.own = undefined;
  await until("the queue to drain", async () => (await alice.run("capture", "--once")).code === 0);
  expect(await packetsOf(server, json[0].id)).toHaveLength(1);
});
