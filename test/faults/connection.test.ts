import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { startProxy } from "../support/proxy.ts";
import { until } from "../support/scratch.ts";

async function behindProxy(config) {
  const server = await startNtfy({ config });
  const proxy = await startProxy(server);
  return { server, proxy, bob: await host("Bob", proxy) };
}

test("an upload that ntfy published truncated does not hide its retry", async () => {
  const { server, proxy, bob } = await behindProxy();
  const alice = await host("Alice", proxy);
  const plans = [{ truncate: true }];
  proxy.fault = (kind) => (kind === "publish" ? plans.shift() : undefined);
  await alice.send("Bob", "s", "0123456789");

  expect((await server.messages()).slice(-2).map(({ message }) => message)).toEqual(["01234", "0123456789"]);
  const inbox = await bob.ok("inbox", "--json");
  expect(inbox.json).toMatchObject([{ body: "0123456789", trust: "verified" }]);
  expect(inbox.stderr).toBe("");
});

test("a publish whose answer is lost is repeated, and arrives once", async () => {
  const { server, proxy, bob } = await behindProxy();
  const alice = await host("Alice", proxy);
  const plans = [{ cutAfter: 0 }];
  proxy.fault = (kind) => (kind === "publish" ? plans.shift() : undefined);
  await alice.send("Bob", "s", "twice");
  expect((await server.messages()).filter(({ message }) => message === "twice")).toHaveLength(2);
  expect(await bob.json("inbox")).toMatchObject([{ body: "twice" }]);
});

test("where a proxy buffers the stream, polling wakes the waiter", async () => {
  const { server, proxy, bob } = await behindProxy();
  proxy.fault = (kind) => (kind === "stream" ? { stall: Number.POSITIVE_INFINITY } : undefined);
  const waiter = await bob.listen("wait");
  expect((await bob.status()).capture.state).toBe("polling");
  await server.publish("Ann→Bob: polled", "b");
  await waiter.prints('"polled"');
});

test("a stream that goes silent is opened again", async () => {
  const { server, proxy, bob } = await behindProxy({ "keepalive-interval": "5s" });
  const waiter = await bob.listen("wait");
  const store = new Database(bob.path(".claude/ntfy-bus/bus.db"), { readonly: true });
  await until("a first keepalive", () => store.query("SELECT 1 FROM records WHERE value LIKE '%keepalive%'").get());
  proxy.silence();
  await server.publish("Ann→Bob: after the silence", "b");
  await waiter.prints("after the silence", 25_000);
  expect(proxy.requests.filter((kind) => kind === "stream")).toHaveLength(2);
});

test("after the machine sleeps, dead connections are replaced at once", async () => {
  const { server, proxy, bob } = await behindProxy();
  const waiter = await bob.listen("wait");
  process.kill(waiter.pid, "SIGSTOP");
  proxy.silence();
  await server.publish("Ann→Bob: while asleep", "b");
  // The length of the sleep is the fault.
  await Bun.sleep(9000);
  process.kill(waiter.pid, "SIGCONT");
  await waiter.prints("while asleep");
  expect(proxy.requests.filter((kind) => kind === "stream")).toHaveLength(2);
});

test("a replay that the server cut short is reported", async () => {
  const server = await startNtfy();
  // Servers from 2.28 cap a replay, and say so in this header.
  const capped = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      const response = await fetch(server.url + pathname + search, request);
      const headers = { "content-type": response.headers.get("content-type"), "x-messages-truncated": "1" };
      return new Response(await response.text(), { headers });
    },
  });
  const bob = await host("Bob", { url: capped.url.origin });
  expect((await bob.ok("inbox")).stderr).toContain("cut its replay short");
  expect((await bob.status()).warnings.join()).toContain("mail may be missing");
  await capped.stop(true);
});
