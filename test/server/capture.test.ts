import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { until } from "../support/scratch.ts";

test("one process captures for the host, and another takes over when it is killed", async () => {
  const server = await startNtfy();
  const home = await host("Host", server);
  const bob = await home.repo("bob", "Bob");
  const first = await home.listen("capture");
  const waiter = await bob.listen("wait");
  expect((await bob.status()).capture.pid).toBe(first.pid);
  await first.kill("SIGKILL");
  await server.publish("Ann→Bob: in the gap", "b");
  expect((await waiter.exit()).stdout).toContain("in the gap");
});

test("a waiter outlasts a server restart", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  const waiter = await bob.listen("wait");
  await server.stop();
  await until("the capture to be down", async () => (await bob.status()).capture.state === "down");
  await server.start();
  await server.publish("Ann→Bob: back", "b");
  expect((await waiter.exit()).stdout).toContain("back");
});

test("a new endpoint keeps history, marks and queued mail", async () => {
  const server = await startNtfy();
  const me = await host("Me");
  await me.send("Me", "local, read", "b");
  await me.ok("inbox");
  await me.send("Me", "local, unread", "b");
  me.configure({ endpoint: "http://127.0.0.1:1" });
  expect((await me.run("send", "Me", "queued", "b", "--timeout", "0")).code).toBe(6);
  me.configure({ endpoint: server.url });
  expect((await me.json("inbox")).map(({ subject }) => subject)).toEqual(["queued", "local, unread"]);
  me.configure({ endpoint: server.url.replace("127.0.0.1", "localhost") });
  expect(await me.json("inbox")).toEqual([]);
  expect(await me.json("inbox", "--all")).toHaveLength(3);
});

test("a waiter follows a changed config", async () => {
  const server = await startNtfy();
  const bob = await host("Bob");
  const waiter = await bob.listen("wait");
  bob.configure({ endpoint: server.url });
  await server.publish("Ann→Bob: moved", "b");
  expect((await waiter.exit()).stdout).toContain("moved");
});

test("setup says when another host uses the name", async () => {
  const server = await startNtfy();
  await host("Bob", server);
  const second = await host("Other");
  expect((await second.ok("setup", "--agent", "Bob", "--endpoint", server.url)).stderr).toContain("Another host");
});

test("a new name and endpoint at once keep the queue, and what was read stays read", async () => {
  const server = await startNtfy();
  const me = await host("Old", server);
  await me.ok("read", await me.send("Old", "done", "b"));
  await server.stop();
  await me.run("send", "Old", "queued", "b", "--timeout", "0");
  await me.ok("setup", "--agent", "New", "--endpoint", "local");
  me.configure({ recipient_filters: ["Old"] });
  expect((await me.json("inbox")).map(({ subject }) => subject)).toEqual(["queued"]);
});
