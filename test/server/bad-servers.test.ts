import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { onCleanup } from "../support/scratch.ts";

function fakeServer(fetch) {
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
  onCleanup(() => server.stop(true));
  return server.url.origin;
}

async function expectRefusal(agent, cause) {
  const result = await agent.run("send", "Bob", "s", "kept");
  expect(result.code).toBe(5);
  expect(result.stderr).toContain(cause);
  expect(await agent.json("sent")).toMatchObject([{ state: "failed" }]);
  for (const args of [["inbox"], ["wait"], ["capture", "--once"]]) expect((await agent.run(...args)).code).toBe(5);
}

test("a denied topic is a refusal", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  await expectRefusal(await host("Alice", server, { topic: "private" }), "denied access");
});

test("an endpoint that redirects is a refusal, and the target hears nothing", async () => {
  const server = await startNtfy();
  const endpoint = fakeServer((request) => Response.redirect(server.url + new URL(request.url).pathname, 301));
  await expectRefusal(await host("Alice", undefined, { endpoint }), "redirects");
  expect(await server.messages()).toEqual([]);
});

test("an endpoint that answers HTML is a refusal", async () => {
  const endpoint = fakeServer(() => new Response("<html>", { headers: { "content-type": "text/html" } }));
  await expectRefusal(await host("Alice", undefined, { endpoint }), "does not answer as an ntfy server");
});

test("a wrong base path is not taken for success", async () => {
  const server = await startNtfy();
  await expectRefusal(await host("Alice", server, { endpoint: `${server.url}/ntfy` }), "part of the address");
});

test("with the server down, mail is queued, and the next command sends it in order", async () => {
  const server = await startNtfy();
  const [alice, bob] = [await host("Alice", { url: `${server.url}/` }), await host("Bob", server)];
  await server.stop();
  for (const body of ["1", "2"]) {
    const result = await alice.run("send", "Bob", "s", body, "--timeout", "0.2", "--json");
    expect([result.code, result.json[0].state]).toEqual([6, "queued"]);
    expect(result.stderr).toContain("do not send it again");
  }
  expect((await bob.ok("inbox")).stderr).toContain("There may be newer mail");
  expect((await alice.run("capture", "--once")).code).toBe(1);
  await server.start();
  await alice.ok("inbox");
  expect((await bob.json("inbox")).map(({ body }) => body)).toEqual(["2", "1"]);
});

test("mail works where the sibling topics are denied", async () => {
  const server = await startNtfy({ access: "agent-bus" });
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  const waiter = await bob.listen("wait");
  await alice.send("Bob", "s", "b");
  expect((await waiter.exit()).code).toBe(0);
});
