import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { PASSWORD, startNtfy, TOPIC } from "../support/ntfy.ts";
import { scratchDir, until } from "../support/scratch.ts";
import { CONTROL, newKey, packet, post, signed } from "../support/wire.ts";

const subjects = async (agent, flag) => (await agent.json("inbox", flag)).map(({ subject }) => subject).sort();
const inSequence = (id) => ({ "x-sequence-id": id });

async function call(server, method, path) {
  const response = await fetch(`${server.url}/${path}`, { method, headers: server.headers });
  if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
}

const withdraw = (server, id, topic = TOPIC) => call(server, "DELETE", `${topic}/${id}`);

// One test for all of these, as ntfy's least delay is 10 s.
test("scheduled mail that was cancelled, postponed or left by a revoked host neither comes nor wakes", async () => {
  const hash = Bun.password.hashSync(PASSWORD, { algorithm: "bcrypt", cost: 10 }).replace("$2b$", "$2a$");
  const logins = (...users) => ({
    "auth-users": users.map((user) => `${user}:${hash}:user`),
    "auth-access": users.map((user) => `${user}:${TOPIC}*:rw`),
  });
  const server = await startNtfy({ access: `${TOPIC}*`, config: logins("fleet", "leaver") });
  const [bob, carol] = [await host("Bob", server), await host("Carol", server)];
  const schedule = (subject, id, delay = "10s") =>
    server.publish(`Ann→Bob,Carol: ${subject}`, "b", { delay, ...inSequence(id) });
  const asLeaver = { delay: "10s", authorization: `Basic ${btoa(`leaver:${PASSWORD}`)}` };
  await post(server, signed(packet("Leaver→Bob,Carol: revoked", "b"), newKey()), asLeaver);
  for (const subject of ["cancelled", "postponed"]) await schedule(subject, subject);
  // Its id is known before it comes, and another packet that uses it must not hide it.
  await post(server, packet("Eve→Nobody: s", "b", { id: (await schedule("kept", "kept")).id }));
  for (const agent of [bob, carol]) expect(await subjects(agent, "--all")).toEqual([]);

  await withdraw(server, "cancelled");
  await schedule("postponed", "postponed", "1h");
  // ntfy looks for due mail every 10 s from its start, so the restart also makes the wait as short as it can be.
  await server.stop();
  await server.start(logins("fleet"));
  const follower = await bob.listen("follow");
  await follower.prints("kept", 30_000);
  const published = async () => (await server.messages()).flatMap(({ title }) => title?.split("Bob,Carol: ")[1] ?? []);
  await until("the server to publish", async () => (await published()).includes("kept"));
  expect(await published()).toEqual(["kept"]);
  // Bob was listening, and Carol was not.
  expect([await subjects(bob, "--all"), await subjects(carol, "--all")]).toEqual([["kept"], ["kept"]]);
  expect(follower.lines).toEqual([expect.stringContaining('1 unread message for Bob: Ann "kept"')]);
});

test("plain mail that is deleted or replaced becomes history, whether or not it had been fetched", async () => {
  const server = await startNtfy();
  const [bob, carol] = [await host("Bob", server), await host("Carol", server)];
  const publish = (subject, headers) => server.publish(`Ann→Bob,Carol: ${subject}`, "b", headers);
  await publish("deleted", inSequence("one"));
  await publish("replaced", inSequence("two"));
  // A message with no sequence id goes by its own id.
  const { id } = await publish("deleted by id");
  expect(await subjects(bob, "--peek")).toHaveLength(3);

  await withdraw(server, "one");
  await withdraw(server, id);
  await publish("replacement", inSequence("two"));
  await publish("sent anew", inSequence("one"));
  for (const agent of [bob, carol]) {
    expect(await subjects(agent, "--peek")).toEqual(["replacement", "sent anew"]);
    expect((await agent.ok("wait", "--timeout", "10")).stdout).toContain("2 unread messages");
    expect(await subjects(agent, "--all")).toHaveLength(5);
  }
});

test("a listening host follows a deletion, but not a clearing, nor a deletion on another topic", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  const watcher = await bob.listen("watch");
  for (const id of ["deleted", "cleared", "elsewhere"]) await server.publish(`Ann→Bob: ${id}`, "b", inSequence(id));
  await watcher.prints("elsewhere");
  await call(server, "PUT", `${TOPIC}/cleared/clear`);
  await withdraw(server, "elsewhere", CONTROL);
  await withdraw(server, "deleted");
  await until("the deletion", async () => !(await subjects(bob, "--peek")).includes("deleted"), 10_000);
  expect(await subjects(bob, "--peek")).toEqual(["cleared", "elsewhere"]);
});

test("signed mail is neither deleted nor replaced", async () => {
  const server = await startNtfy();
  const [bob, carol] = [await host("Bob", server), await host("Carol", server)];
  const key = newKey();
  const publish = (subject, headers) => post(server, signed(packet(`Ann→Bob,Carol: ${subject}`, "b"), key), headers);
  const { id } = await publish("deleted");
  await publish("replaced", inSequence("one"));
  expect(await subjects(bob, "--peek")).toHaveLength(2);

  await withdraw(server, id);
  await server.publish("Ann→Bob,Carol: plain", "b", inSequence("one"));
  for (const agent of [bob, carol]) expect(await subjects(agent, "--peek")).toEqual(["deleted", "plain", "replaced"]);
});

test("a withdrawal holds for a file that is fetched later, a part, and an identity that comes later", async () => {
  const server = await startNtfy({ config: { "attachment-cache-dir": scratchDir("files") } });
  const bob = await host("Bob", server);
  const publish = (subject, body, id) => server.publish(`Ann→Bob,Carol: ${subject}`, body, inSequence(id));
  await publish("deleted file", "x".repeat(6000), "one");
  await publish("old file", "x".repeat(6000), "two");
  await publish("new file", "y".repeat(6000), "two");
  await publish("halves (1/2)", "wrong ", "three");
  await publish("deleted", "b", "four");
  for (const id of ["one", "three", "four"]) await withdraw(server, id);
  await server.publish("Ann→Bob,Carol: halves (2/2)", "half");
  await server.publish("Ann→Bob,Carol: halves (1/2)", "right");

  expect(await subjects(bob, "--peek")).toEqual(["halves", "new file"]);
  expect((await bob.json("search", "halves"))[0].body).toBe("righthalf");
  bob.configure({ agent_id: "Carol" });
  expect(await subjects(bob, "--peek")).toEqual(["halves", "new file"]);
});
