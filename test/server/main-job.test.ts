import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { startNtfy, TOPIC } from "../support/ntfy.ts";
import { launch } from "../support/process.ts";

test("a message from one HOME wakes a waiter in another, and is shown once", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  const waiter = await bob.listen("wait");
  const id = await alice.send("Bob", "gate", "green");

  expect((await waiter.exit()).code).toBe(0);
  expect(waiter.stdout).toBe('ntfy-bus: 1 unread message for Bob: Alice "gate". Run `ntfy-bus inbox`.\n');
  expect(await bob.json("inbox")).toEqual([
    {
      id,
      time: expect.stringMatching(/^\d{4}-.*:\d\dZ$/),
      from: "Alice",
      to: ["Bob"],
      subject: "gate",
      body: "green",
      reply_to: null,
      trust: "verified",
    },
  ]);
  expect(await bob.json("inbox")).toEqual([]);
  expect(await alice.json("inbox")).toEqual([]);
});

test("curl and the ntfy client can send to us and read what we send", async () => {
  const server = await startNtfy();
  const zoe = await host("Zoë", server);
  const url = `${server.url}/${TOPIC}`;
  const outside = (...command) => launch(command, { env: zoe.env }).exit();

  await outside("curl", "-sS", "-H", "Title: Alice→zoë: from curl", "--data-raw", "@one", url);
  await outside(server.program, "publish", "--title", "Carol -> Zoë: from ntfy", url, "two");
  expect(await zoe.json("inbox")).toMatchObject([
    { from: "Carol", subject: "from ntfy", body: "two", trust: "unsigned" },
    { from: "Alice", subject: "from curl", body: "@one", trust: "unsigned" },
  ]);

  await zoe.send("太郎", "café", "it's $HOME `id`");
  const sent = { title: "Zoë→太郎: café", message: "it's $HOME `id`" };
  expect((await outside("curl", "-sS", `${url}/json?poll=1`)).json.at(-1)).toMatchObject(sent);
  expect((await outside(server.program, "subscribe", "--poll", url)).json.at(-1)).toMatchObject(sent);
});
