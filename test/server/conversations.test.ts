import { describe, expect, test } from "bun:test";
import { host, localPair } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { until } from "../support/scratch.ts";

async function trio(bus) {
  if (bus === "local") {
    const { home, alice, bob } = await localPair();
    return { alice, bob, carol: await home.repo("carol", "Carol") };
  }
  const server = await startNtfy();
  const [alice, bob, carol] = await Promise.all(["Alice", "Bob", "Carol"].map((name) => host(name, server)));
  return { server, alice, bob, carol };
}

const unread = (agent, count) =>
  until(`${count} unread`, async () => {
    const messages = await agent.json("inbox", "--peek");
    return messages.length === count && messages.reverse();
  });

describe.each(["ntfy", "local"])("over %s", (bus) => {
  test("asks at once with one subject get their own answers, which are read and wake nobody", async () => {
    const { alice, bob, carol } = await trio(bus);
    const follower = await alice.listen("follow");
    const asks = ["one", "two"].map((body) => alice.start(["ask", "Bob", "same", body, "--raw"]));
    const questions = await unread(bob, 2);
    await bob.send("Alice", "same", "other mail", "--priority", "low");
    await carol.ok("reply", questions[0].id, "not the one asked", "--priority", "low");
    for (const { id, body } of questions.reverse()) await bob.ok("reply", id, `answer ${body}`);
    await Promise.all(asks.map((ask) => ask.exit()));
    expect(asks.map(({ code, stdout }) => [code, stdout])).toEqual([
      [0, "answer one"],
      [0, "answer two"],
    ]);
    expect([(await alice.status()).unread, (await bob.status()).unread]).toEqual([2, 0]);

    await bob.send("Alice", "marker", "b");
    await follower.prints("marker");
    expect(follower.lines).toHaveLength(1);
  });

  test("asking several names collects each answer and names the silent, whose late answer wakes", async () => {
    const { alice, bob, carol } = await trio(bus);
    bob.configure({ recipient_filters: ["reviewer"] }, bob.cwd);
    if (bus === "local") await bob.ok("trust");
    await bob.ok("inbox");
    const ask = alice.start(["ask", "Reviewer,Carol", "vote", "yes?", "--json", "--timeout", "3"]);
    const [{ id }] = await unread(bob, 1);
    await bob.ok("reply", id, "yes");
    expect((await ask.exit()).json).toMatchObject([{ from: "Bob", body: "yes", reply_to: id, subject: "Re: vote" }]);
    expect([ask.code, ask.stderr]).toEqual([
      4,
      expect.stringMatching(/^ntfy-bus: No answer came in time from Carol\./),
    ]);

    await carol.ok("reply", id, "late", "--all");
    expect((await alice.ok("wait", "--timeout", "10")).stdout).toContain('Carol "Re: vote"');
    const [late] = await unread(bob, 1);
    await bob.ok("reply", late.id, "noted");
    await alice.send("Bob", "vote", "unrelated");
    expect((await alice.json("thread", late.id)).map(({ body }) => body)).toEqual(["yes?", "yes", "late", "noted"]);
  });

  test("sent shows delivered and read, and --until waits for them", async () => {
    const { alice, bob, carol } = await trio(bus);
    await bob.listen("capture");
    const [{ id, state }] = await alice.json("send", "Bob", "s", "b", "--until", "delivered", "--timeout", "10");
    expect(state).toBe("delivered");
    const untilRead = alice.start(["send", "Bob,Carol", "s", "b", "--until", "read"]);
    await unread(bob, 2);
    await bob.ok("inbox");
    await until("a read receipt", async () => (await alice.json("sent", id))[0].state === "read", 10_000);
    expect((await alice.json("sent"))[0]).toMatchObject({ receipts: { Bob: "read" } });
    expect(untilRead.isRunning).toBe(true);
    await carol.ok("inbox");
    expect((await untilRead.exit()).stdout).toStartWith("read ");

    const late = await alice.run("send", "Carol", "s", "b", "--until", "read", "--timeout", "0.2");
    expect([late.code, (await alice.status()).unread]).toEqual([4, 0]);
  });

  test("who lists each name, a ping tells who listens, and a typo gets a near match", async () => {
    const { alice, bob } = await trio(bus);
    await bob.with({ env: { NTFY_BUS_SESSION: "codex:one" } }).listen("follow");
    const list = Object.fromEntries((await alice.json("who", "--ping")).map((entry) => [entry.name, entry]));
    expect(list.Bob).toMatchObject({
      listening: true,
      host: expect.any(String),
      version: expect.stringMatching(/^\d/),
    });
    expect(list.Carol).toMatchObject({ listening: false, seen: expect.stringMatching(/Z$/) });
    for (const name of Object.keys(list)) expect((await alice.ok("send", name, "s", "b")).stderr).toBe("");
    const typo = await alice.ok("send", "Carlo", "s", "b");
    expect([typo.stdout.split(" ")[0], typo.stderr]).toEqual([
      "published",
      expect.stringContaining("Did you mean Carol?"),
    ]);
    await until("Bob's harness", async () => (await alice.json("who")).some(({ harness }) => harness === "codex"));
  });
});

test.each(["Port", "re: port"])(
  "a phone answers with the subject %j, and an earlier message does not",
  async (subject) => {
    const server = await startNtfy();
    const alice = await host("Alice", server);
    await server.publish("Dana→Alice: port", "from before");
    const ask = alice.start(["ask", "Dana", "port", "Which?", "--json"]);
    await until("the question", async () => (await server.messages()).some(({ message }) => message === "Which?"));
    await server.publish("Eve→Alice: port", "not the one asked");
    await server.publish("Dana→Alice: lunch", "another subject");
    await server.publish(`dana -> alice: ${subject}`, "8080");
    const [answer] = (await ask.exit()).json;
    expect([ask.code, answer.body, answer.trust]).toEqual([0, "8080", "unsigned"]);
    expect((await alice.json("thread", answer.id)).map(({ body }) => body)).toEqual(["Which?", "8080"]);
  },
);

test("an ask that cannot be published is queued, not timed out", async () => {
  const server = await startNtfy();
  const alice = await host("Alice", server);
  await server.stop();
  expect((await alice.run("ask", "Bob", "s", "b", "--timeout", "1")).code).toBe(6);
});

test("a phone can answer a subject that looks like a part", async () => {
  const server = await startNtfy();
  const ask = (await host("Alice", server)).start(["ask", "Dana", "step (1/2)", "Go?", "--raw"]);
  await until("the question", async () => (await server.messages()).some(({ message }) => message === "Go?"));
  await server.publish("Dana→Alice: Re: step (1/2)", "go");
  expect((await ask.exit()).stdout).toBe("go");
});

test("a reply leaves unread what only a preview has shown", async () => {
  const { alice, bob } = await localPair();
  await bob.ok("reply", await alice.send("Bob", "long", "x".repeat(30_000)), "ok");
  expect(await alice.json("sent")).toMatchObject([{ state: "delivered" }]);
});

test("a former name confirms nothing, and its mail is there if the name comes back", async () => {
  const { alice, bob } = await trio("ntfy");
  await bob.ok("setup", "--agent", "Robert");
  await alice.send("Bob", "to the old name", "b");
  expect([await bob.json("inbox"), await alice.json("sent")]).toMatchObject([[], [{ state: "published" }]]);
  await bob.ok("setup", "--agent", "Bob");
  expect([await bob.json("inbox"), await alice.json("sent")]).toMatchObject([[{ body: "b" }], [{ state: "read" }]]);
});

test("one identity's missing credentials do not hold up another's receipts", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const [alice, home] = [await host("Alice", server), await host("Host", server)];
  const [broken, bob] = [await home.repo("broken", "Broken"), await home.repo("bob", "Bob")];
  broken.configure({ endpoint: server.url, auth_env: { token: "GONE" } }, broken.cwd);
  await broken.ok("trust");
  await alice.send("Broken,Bob", "s", "b");
  await bob.ok("inbox");
  expect((await alice.json("sent"))[0].receipts).toEqual({ Bob: "read" });
});
