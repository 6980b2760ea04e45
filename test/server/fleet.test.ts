import { expect, test } from "bun:test";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { serverHost, withNtfy } from "../support/fleet.ts";
import { CONFIG, emptyHome, host } from "../support/host.ts";
import { PASSWORD, startNtfy } from "../support/ntfy.ts";
import { randomBytes, seeded } from "../support/random.ts";
import { freePort, until } from "../support/scratch.ts";
import { onTerminal } from "../support/terminal-run.ts";

const codeFor = async (alice, name) => (await alice.json("invite", name, "--local"))[0].code;

async function joined(alice, name, agent = emptyHome()) {
  const result = await agent.pipe(await codeFor(alice, name), "join", "--no-service");
  expect(result.stdout).toContain("is on the bus");
  return agent;
}

test("with its settings untouched, the server denies strangers and takes 4 MiB and a burst of 500", async () => {
  const { alice, url } = await serverHost();
  const bob = await joined(alice, "Bob");
  expect(statSync(bob.path(".claude/.env")).mode & 0o777).toBe(0o600);
  expect((await fetch(`${url}/agent-bus/json?poll=1`)).status).toBe(403);
  const body = randomBytes(seeded(1), 4 * 1024 * 1024);
  const [{ id }] = (await alice.pipe(body, "send", "Bob", "big", "-", "--json")).json;
  expect(body.equals((await bob.ok("read", id, "--raw")).bytes)).toBe(true);
  await alice.listen("capture");
  expect((await alice.shell("for n in $(seq 500); do ntfy-bus send Bob s $n >/dev/null || exit; done")).code).toBe(0);
  expect((await bob.status()).unread).toBe(500);
}, 120_000);

test("a revoked host's open stream brings nothing more, and its code is dead", async () => {
  const { alice } = await serverHost();
  const code = await codeFor(alice, "Zoë");
  const [zoe, carol] = [await joined(alice, "Zoë"), await joined(alice, "Carol")];
  const [revoked, staying] = [await zoe.listen("watch"), await carol.listen("watch")];
  await alice.ok("invite", "--revoke", "zoë");
  await alice.send("ALL", "afterwards", "b");
  await staying.prints("afterwards");
  await revoked.prints("401");
  expect(revoked.stdout).toBe("");

  const late = emptyHome();
  expect([(await late.pipe(code, "join")).code, readdirSync(late.home)]).toEqual([5, []]);
  expect((await alice.run("invite", "--revoke", "Zoë")).code).toBe(2);
});

test("a cut or mistyped code writes nothing, and one that is wrapped or typed at a prompt works", async () => {
  const { alice } = await serverHost();
  const code = await codeFor(alice, "Bob");
  const bob = emptyHome();
  const typo = code.slice(0, 30) + (code[30] === "x" ? "y" : "x") + code.slice(31);
  for (const bad of ["", code.slice(0, -1), code.slice(0, 60), typo])
    expect((await bob.pipe(bad, "join")).code).toBe(2);
  expect([(await bob.run("join", code)).code, readdirSync(bob.home)]).toEqual([2, []]);

  expect((await bob.pipe(`\ufeff "${code.slice(0, 70)}\r\n${code.slice(70)}"\r\n`, "join")).code).toBe(0);
  const typed = onTerminal(emptyHome(), ["join", "--no-service"]);
  await typed.answer("Paste the code", `${code}\r`);
  await typed.shows("Bob is on the bus");
});

test("a code is found in whatever is pasted around it, also over several lines at the prompt", async () => {
  const { alice } = await serverHost();
  const code = await codeFor(alice, "Bob");
  const lines = code.match(/.{1,60}/g);
  const mail = `Hi, run \`ntfy-bus join\` with bus1.this:\n\n> ${lines.join(" \\\n> ")}and add a name.\n-- \nAlice`;
  expect((await emptyHome().pipe(mail, "join", "--no-service")).stdout).toContain("Bob is on the bus");
  const two = await emptyHome().pipe(`${code}\n${await codeFor(alice, "Carol")}`, "join");
  expect([two.code, two.stderr]).toEqual([2, expect.stringContaining("holds 2 codes")]);

  const typed = onTerminal(emptyHome(), ["join", "--no-service"]);
  await typed.answer("Paste the code", `Here it is:\r\r${lines[0]}\r`);
  await typed.answer("Paste the rest", `${lines.slice(1).join("\r")}\rThanks`);
  await typed.shows("Bob is on the bus");
  expect(typed.raw()).not.toContain(lines[1]);
});

test("join keeps the lines of .env, and refuses one that is not UTF-8", async () => {
  const { alice } = await serverHost();
  const bob = emptyHome();
  bob.write(".claude/.env", "");
  const bytes = Buffer.from("NAME=José\r\n", "latin1");
  writeFileSync(bob.path(".claude/.env"), bytes);
  const { code, stderr } = await bob.pipe(await codeFor(alice, "Bob"), "join");
  expect([code, stderr]).toEqual([3, expect.stringContaining(".env is not UTF-8")]);
  expect([readFileSync(bob.path(".claude/.env")), bob.has(CONFIG)]).toEqual([bytes, false]);
  bob.write(".claude/.env", "NAME=José\r\n");
  await joined(alice, "Bob", bob);
  expect(bob.read(".claude/.env")).toMatch(/^NAME=José\r\nNTFY_BUS_TOKEN_\w+=tk_\w+\r\n$/);
});

test("the remedy for a shared name renames the repo in which it is printed, not the host", async () => {
  const server = await startNtfy();
  await (await host("Bob", server)).send("ALL", "hello", "b");
  const home = await host("Host", server);
  const repo = await home.repo("repo");
  const { stderr } = await repo.ok("setup", "--repo", "--agent", "Bob");
  await repo.ok(.../`ntfy-bus (setup.*) NAME`/.exec(stderr)[1].split(" "), "Other");
  expect([(await repo.status()).name, (await home.status()).name]).toEqual(["Other", "Host"]);
});

test("join keeps the host's name and history, brings its repos along, and names one left behind", async () => {
  const { alice } = await serverHost();
  const home = await host("Laptop");
  const [api, stay] = [await home.repo("api", "Api"), await home.repo("stay")];
  await stay.ok("setup", "--repo", "--agent", "Stay", "--endpoint", "local");
  await home.send("Api", "before", "b");
  const result = await home.pipe(await codeFor(alice, "Other"), "join");
  expect(result.stdout).toMatch(/Api is on this bus too.\nLaptop is on the bus/);
  expect(result.stderr).toContain("Stay is left behind");
  await alice.send("Api", "after", "b");
  expect((await api.json("inbox")).map(({ subject }) => subject)).toEqual(["after", "before"]);
});

test("a phone gets a login that works, and is told of iOS", async () => {
  const { alice, url } = await serverHost();
  const { stdout } = await alice.ok("invite", "--phone", "--local");
  expect(stdout).toMatch(/█[\s\S]*in a browser[\s\S]*iOS are off/);
  const [, user, password] = /username +(\S+)\n +password +(\S+)/.exec(stdout);
  const headers = { authorization: `Basic ${btoa(`${user}:${password}`)}`, title: "Phone->Alice: hi" };
  await fetch(`${url}/agent-bus`, { method: "POST", body: "b", headers });
  expect(await alice.json("inbox")).toMatchObject([{ from: "Phone" }]);
  // A dry run, since a server with an upstream would call it.
  expect((await alice.ok("server", "init", "--ios", "--dry-run")).stdout).toMatch(
    /server.yml[\s\S]*go to ntfy.sh.*250/,
  );
});

test("init and invite refuse what is unsafe or missing, and a second init changes nothing", async () => {
  const missing = await emptyHome()
    .with({ env: { PATH: "/nowhere" } })
    .run("server", "init");
  expect([missing.code, missing.stderr]).toEqual([3, expect.stringContaining("docs.ntfy.sh/install")]);

  const alice = await withNtfy(emptyHome());
  const init = (...flags) => alice.ok("server", "init", "--no-service", ...flags);
  await init("--listen", `127.0.0.1:${freePort()}`);
  const config = alice.read(CONFIG);
  expect([(await init()).stdout.match(/^(?:create|update)/m), alice.read(CONFIG)]).toEqual([null, config]);
  expect((await alice.run("invite", "Bob")).stderr).toContain("No other machine can reach");

  await init("--base-url", "http://192.0.2.1:2586");
  expect((await alice.run("invite", "Bob")).stderr).toContain("--allow-http");
  const [{ code }] = await alice.json("invite", "Bob", "--allow-http");
  expect((await emptyHome().pipe(code, "join")).stderr).toContain("--allow-http");
  await init("--base-url", "http://100.100.1.1:2586");
  await alice.ok("invite", "Bob");
});

test("a version with a known hole is named, and a later one is not", async () => {
  for (const [version, isNamed] of [
    ["2.20.0", true],
    ["2.35.0", false],
  ]) {
    const agent = emptyHome();
    agent.write("bin/ntfy", `#!/bin/sh\necho "   serve  Run"; echo "ntfy ${version} (x)"\n`, 0o755);
    const { stderr } = await agent.with({ env: { PATH: agent.path("bin") } }).ok("server", "init", "--dry-run");
    expect(stderr.includes("CVE-2026-158984")).toBe(isNamed);
  }
});

test("setup offers to swap a password for a token, once", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const bob = emptyHome();
  const login = `NTFY_USERNAME=fleet\r\nNTFY_PASSWORD='${PASSWORD}'`;
  bob.write(".claude/.env", login, 0o600);
  expect((await bob.ok("setup", "--agent", "Bob", "--endpoint", server.url)).stdout).toContain("--swap-password");
  await bob.ok("setup", "--swap-password");
  const env = bob.read(".claude/.env");
  expect(env.slice(login.length)).toMatch(/^\r\nNTFY_BUS_TOKEN_\w+=tk_\w+\r\n$/);
  await bob.ok("setup", "--swap-password");
  expect(bob.read(".claude/.env")).toBe(env);

  bob.write(".claude/.env", env.slice(login.length));
  await bob.send("Bob", "by token", "b");
  await until("the mail", async () => (await bob.status()).unread === 1);
});

test("a busy port and a wrong address are refused, and nothing is changed", async () => {
  const server = await startNtfy();
  const second = await withNtfy(emptyHome());
  const busy = await second.run("server", "init", "--listen", `127.0.0.1:${server.port}`);
  expect([busy.stderr, readdirSync(second.home)]).toEqual([expect.stringContaining("Another server"), []]);

  const bob = await host("Bob", server);
  const config = bob.read(CONFIG);
  const readOnly = await startNtfy({ access: "other", config: { "auth-default-access": "read-only" } });
  expect([(await bob.run("setup", "--endpoint", readOnly.url)).code, bob.read(CONFIG)]).toEqual([5, config]);
  expect([(await bob.run("setup", "--endpoint", `${server.url}/agent-bus`)).code, bob.read(CONFIG)]).toEqual([
    5,
    config,
  ]);
});
