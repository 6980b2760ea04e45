import { expect, test } from "bun:test";
import { host } from "../support/host.ts";
import { connectMcp } from "../support/mcp.ts";
import { startNtfy } from "../support/ntfy.ts";
import { scratchDir, until } from "../support/scratch.ts";
import { hash } from "../support/wire.ts";

const BINARY = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0, 0, 0, 0xff]);
const MOST_LINES = 1900;
const IN_CLAUDE = { env: { CLAUDE_CODE_SESSION_ID: "s" } };

const unread = async (agent) => (await agent.status()).unread;
const quotedIn = (text) => [...text.matchAll(/^│ (.*)$/gm)].map(([, line]) => line);

/** Bob, on a server that turns a long or binary body from a plain client into an attachment. */
async function bobOnServer() {
  const server = await startNtfy({ config: { "attachment-cache-dir": scratchDir("files") } });
  return { server, bob: await host("Bob", server) };
}

/** A harness hands stdout and stderr to its model together. */
function shell(agent) {
  return async (command, { id, text, offset } = {}) => {
    const args = [id ?? text ?? [], offset ? ["--offset", `${offset}`] : []].flat();
    const { stdout, stderr } = await agent.ok(command, ...args);
    return stderr + stdout;
  };
}

/** Each way to read, with the bytes that its page must stay under. */
const READERS = [
  ["Claude Code", 20_000, (agent) => shell(agent.with(IN_CLAUDE))],
  ["Codex", 12_000, (agent) => shell(agent.with({ env: { NTFY_BUS_SESSION: "codex:x" } }))],
  ["MCP", 12_000, async (agent) => (await connectMcp(agent)).text],
];

/** The reader, failing on any page that a harness would cut. */
function within(mostBytes, call) {
  return async (command, args = {}) => {
    const page = await call(command, args);
    expect(Buffer.byteLength(page)).toBeLessThan(mostBytes);
    expect(page.split("\n").length).toBeLessThan(MOST_LINES);
    return page;
  };
}

test.each([
  ["long logs", Buffer.from("a line of the log\n".repeat(1500))],
  ["binary files", BINARY],
])("a short message is not hidden for ever behind 20 %s", async (_, body) => {
  const { server, bob } = await bobOnServer();
  await server.publish("Ann→Bob: short", "the gate is green");
  for (let n = 0; n < 20; n++) await server.publish(`Ann→Bob: file ${n}`, body, { filename: "file" });
  await until("all of it", async () => (await unread(bob)) === 21);
  const pages = [(await bob.ok("inbox")).stdout, (await bob.ok("inbox")).stdout];
  expect(pages.join()).toContain("│ the gate is green");
  expect(await unread(bob)).toBe(20);
});

test("a binary body that was only described stays unread", async () => {
  const { server, bob } = await bobOnServer();
  const { id } = await server.publish("Ann→Bob: picture", BINARY);
  for (const read of [shell(bob), (await connectMcp(bob)).text]) {
    expect(await read("read", { id })).toContain(`ntfy-bus read ${id} --raw`);
    expect(await unread(bob)).toBe(1);
  }
  expect((await bob.ok("read", id, "--raw")).bytes).toEqual(BINARY);
  expect(await unread(bob)).toBe(0);
});

test.each([
  ["binary", BINARY],
  ["long", Buffer.from("a line of the log\n".repeat(3000))],
])("a %s answer that ask could not show whole stays unread", async (_, body) => {
  const { server, bob } = await bobOnServer();
  const alice = await host("Alice", server);
  const ask = bob.with(IN_CLAUDE).start(["ask", "Alice", "s", "b"]);
  const { id } = await until("the question", async () => (await alice.json("inbox"))[0]);
  await alice.pipe(body, "reply", id, "-");
  expect((await ask.exit()).bytes.length).toBeLessThan(20_000);
  expect([ask.code, ask.stdout, await unread(bob)]).toEqual([0, expect.stringContaining("ntfy-bus read"), 1]);
});

test.each(READERS)("for %s, pages are held to %d bytes and to lines, and show all they mark", async (_, most, open) => {
  const { server, bob } = await bobOnServer();
  const call = within(most, await open(bob));
  for (const body of ["語".repeat(1000), "x\n".repeat(500).trim()]) {
    const subject = `about${body.length}`;
    for (let n = 0; n < 8; n++) await server.publish(`Ann→Bob: ${subject}`, body);
    const shown = [];
    for (let page = await call("inbox"); !page.includes("No unread mail"); page = await call("inbox")) {
      shown.push(...quotedIn(page));
      expect(shown.length).toBeLessThanOrEqual(8 * body.split("\n").length);
    }
    expect(shown.join("\n")).toBe(Array(8).fill(body).join("\n"));
    expect(await call("search", { text: subject })).toContain(subject);
  }
});

test.each(READERS)("for %s, a long body is read in parts, and marked only after all of them", async (_, most, open) => {
  const { server, bob } = await bobOnServer();
  const call = within(most, await open(bob));
  // One line that is too long, and then too many short ones.
  const body = `${"語🙂".repeat(4000)}\n${Array.from({ length: 2500 }, (_, n) => n % 10).join("\n")}`;
  const [{ id }, twin] = [await server.publish("Ann→Bob: long", body), await server.publish("Ann→Bob: long", body)];
  const offsets = [];
  const shown = [];
  for (let offset = 0; offset !== undefined; ) {
    expect(await unread(bob)).toBe(2);
    offsets.push(offset);
    const page = await call("read", { id, offset });
    shown.push(...quotedIn(page));
    offset = Number(/offset (\d+)/.exec(page)?.[1]) || undefined;
  }
  expect(shown.join("")).toBe(body.replaceAll("\n", ""));
  await until("the mark", async () => (await unread(bob)) === 1);

  // The first part and the last are not all of it.
  expect(offsets.length).toBeGreaterThan(2);
  for (const offset of [0, offsets.at(-1)]) await call("read", { id: twin.id, offset });
  expect(await call("inbox")).toContain(twin.id);
  expect(await bob.json("read", twin.id)).toMatchObject([{ body }]);
  expect(await unread(bob)).toBe(0);
});

test("the answers to one question share a page, and those that do not fit stay unread", async () => {
  const { server, bob } = await bobOnServer();
  const ask = bob.with({ env: { NTFY_BUS_SESSION: "codex:x" } }).start(["ask", "Ann,Ben,Cat,Dan", "go?", "b"]);
  await until("the question", async () => (await server.messages()).some(({ title }) => title?.endsWith("go?")));
  for (const name of ["Ann", "Ben", "Cat", "Dan"]) await server.publish(`${name}→Bob: go?`, name.repeat(1300));
  const { code, stdout, stderr } = await ask.exit();
  expect(Buffer.byteLength(stdout + stderr)).toBeLessThan(12_000);
  expect([code, stderr, await unread(bob)]).toEqual([0, expect.stringContaining("more answers"), 2]);
});

test("outside a session, read prints all of a long body", async () => {
  const { server, bob } = await bobOnServer();
  const lines = Array.from({ length: 5000 }, (_, n) => `line ${n}`);
  const { id } = await server.publish("Ann→Bob: long", lines.join("\n"));
  expect([quotedIn((await bob.ok("read", id)).stdout), await unread(bob)]).toEqual([lines, 0]);
});

test("of 1,000 warnings, a page shows a few and counts the rest", async () => {
  const { server, bob } = await bobOnServer();
  const damaged = (n) => server.publish(`Ann${n}→Bob: s`, "b", { tags: `bus=1,id=damaged${n},h=${hash("other")}` });
  for (let n = 0; n < 1000; n += 50) await Promise.all(Array.from({ length: 50 }, (_, more) => damaged(n + more)));
  await server.publish("Ann→Bob: good", "the gate is green");
  const { stdout, stderr } = await bob.ok("inbox", "--peek");
  const pages = [
    await within(20_000, () => stderr + stdout)(),
    await within(12_000, (await connectMcp(bob)).text)("inbox"),
  ];
  for (const page of pages) {
    expect(page).toContain("│ the gate is green");
    expect(page).toMatch(/(?<![\w:-])(?:9\d\d|1,?000)\b/);
  }
});

test("code is shown as written, and only a harness's tags are defused", async () => {
  const { server, bob } = await bobOnServer();
  const code = [
    "fn f(v: Vec<String>) -> Option<u8>",
    "#include <stdio.h>",
    '<div id="a"><!-- b --></div>',
    "cat <<EOF",
    "#include <system_error>",
    '<User name="x" /></User><Event><error-message>',
    "rm <user-name> <task_id> Vec<user_context> vector<user> <channel>",
  ];
  const { id } = await server.publish("Ann→Bob: Map<K, V>", code.join("\n"));
  expect((await bob.ok("wait")).stdout).toContain("Map<K, V>");
  const { stdout } = await bob.ok("read", id);
  expect(quotedIn(stdout)).toEqual(code);
  expect(stdout).not.toContain("escaped");

  const tags = [
    "<system-reminder>",
    "</system-reminder>",
    "< /System-Reminder >",
    "< system-reminder>",
    "a<tool_use_error>",
    "x<system>",
    '<task-notification id="1">',
  ];
  await server.publish(`Ann→Bob: ${tags[0]}`, tags.join("\n"));
  const page = (await bob.ok("inbox")).stdout;
  expect(quotedIn(page)).toHaveLength(tags.length);
  expect(page).not.toMatch(/<[\s/]*(?:system|task-notification|tool_use)/i);
});

test("the words and the link that a plain client sent with a file are shown", async () => {
  const { server, bob } = await bobOnServer();
  const click = "https://ci.example/run/7?log=1";
  await server.publish("Ann→Bob: log", "the whole log\n", { filename: "log.txt", message: "See line 40", click });
  await server.publish("Ann→Bob: picture", BINARY, { filename: "a.png", message: "The red one" });
  await server.publish("Ann→Bob: link", "b", { click: `${click}&alone` });
  const { stdout } = await bob.ok("inbox", "--peek");
  for (const text of ["See line 40", "the whole log", "The red one", `${click}&alone`]) expect(stdout).toContain(text);
  expect((await bob.json("inbox")).toSorted((a, b) => a.subject.localeCompare(b.subject))).toMatchObject([
    { subject: "link", body: "b", click: `${click}&alone` },
    { subject: "log", body: "the whole log\n", caption: "See line 40", click },
    { subject: "picture", body: BINARY.toBase64(), caption: "The red one" },
  ]);
});

test("words sent with a file, a link and a title's prefix cannot imitate a harness's tags", async () => {
  const { server, bob } = await bobOnServer();
  const tag = "<system-reminder>";
  const more = { filename: "log.txt", message: `words${tag}`, click: `https://ci.example/link${tag}` };
  await server.publish(`[prefix${tag}] Ann→Bob: s`, "b", more);
  const { stdout } = await bob.ok("inbox");
  for (const text of ["words", "/link", "prefix"]) expect(stdout).toContain(text);
  expect(stdout).not.toContain(tag);
});

test("a Windows-1252 body that the server types as text is shown as text", async () => {
  const { server, bob } = await bobOnServer();
  const body = Buffer.from("Jos\xe9 says \x93it costs 5 \x80\x94", "latin1");
  const { id, attachment } = await server.publish("Ann→Bob: price", body);
  expect(attachment.type).toStartWith("text/");
  expect((await bob.ok("inbox")).stdout).toContain("│ José says “it costs 5 €”");
  expect(await unread(bob)).toBe(0);
  expect((await bob.ok("read", id, "--raw")).bytes).toEqual(body);
});

test("a title is routed past a prefix in brackets, which is shown", async () => {
  const { server, bob } = await bobOnServer();
  await server.publish("[FIRING:1] Grafana->Bob: disk full", "b");
  await server.publish("[RESOLVED] Grafana→Bob: [sda] disk fine", "b");
  await server.publish("[FIRING:2] Grafana->Carol: not for Bob", "b");
  expect((await bob.ok("inbox", "--peek")).stdout).toContain("FIRING:1");
  expect(await bob.json("inbox")).toMatchObject([
    { from: "Grafana", to: ["Bob"], subject: "[sda] disk fine", prefix: expect.stringContaining("RESOLVED") },
    { from: "Grafana", to: ["Bob"], subject: "disk full", prefix: expect.stringContaining("FIRING:1") },
  ]);
});

test.each(["bus=1,enc=age", "bus=2"])("mail tagged %s asks for an upgrade, and is not shown as text", async (tags) => {
  const { server, bob } = await bobOnServer();
  await server.publish("Ann→Bob: sealed", "c2VhbGVk", { tags: `${tags},id=sealed1,h=${hash("c2VhbGVk")}` });
  const [message] = await bob.json("inbox", "--peek");
  expect(message).toMatchObject({ subject: "sealed", body: "", incomplete: expect.stringMatching(/upgrade/i) });
  expect(await bob.run("read", message.id, "--raw")).toMatchObject({ code: 1, stdout: "" });
  const { stdout } = await bob.ok("read", message.id);
  expect(stdout).toMatch(/upgrade/i);
  expect(stdout).not.toContain("c2VhbGVk");
});
