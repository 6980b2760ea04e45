import { expect, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/binary.ts";
import { CONFIG, emptyHome } from "../support/host.ts";
import { PASSWORD, startNtfy } from "../support/ntfy.ts";
import { observe } from "../support/observer.ts";

const LOGIN = { username: "NTFY_USERNAME", password: "NTFY_PASSWORD" };
const TOKEN = { token: "NTFY_TOKEN" };
const basic = (password) => `Basic ${btoa(`fleet:${password}`)}`;
const login = (password) => `NTFY_USERNAME=fleet\nNTFY_PASSWORD=${password}\n`;

function agentOn(server, auth_env, envFile) {
  const agent = emptyHome();
  agent.write(CONFIG, { agent_id: "Alice", endpoint: server.url, auth_env });
  if (envFile) agent.write(".claude/.env", envFile);
  return agent;
}

const observedNtfy = async () => observe(await startNtfy({ access: "agent-bus*" }));

test("a password and a token both log in, and no login is denied", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const filledIn = readFileSync(join(ROOT, ".env.example"), "utf8").replace("TOKEN=''", `TOKEN='${server.token}'`);
  await agentOn(server, LOGIN, login(`'${PASSWORD}'`)).send("Bob", "gate", "password");
  await agentOn(server, TOKEN, filledIn).send("Bob", "gate", "token");
  expect((await agentOn(server).run("send", "Bob", "gate", "none")).code).toBe(5);
  expect((await server.messages()).map(({ message }) => message)).toEqual(["password", "token"]);
});

test("an open server needs no credentials, and gets none that the config does not name", async () => {
  const server = await startNtfy();
  await agentOn(server, undefined, "NTFY_TOKEN=$(unused)\n").send("Bob", "gate", "green");
  expect(await server.messages()).toMatchObject([{ message: "green" }]);
});

test("~/.claude/.env beats ~/.env, which beats the environment", async () => {
  const server = await observedNtfy();
  const agent = agentOn(server, TOKEN).with({ env: { NTFY_TOKEN: "tk_environment" } });
  await agent.run("capture", "--once");
  agent.write(".env", "NTFY_TOKEN=tk_home\n");
  await agent.run("capture", "--once");
  agent.write(".claude/.env", "NTFY_TOKEN=tk_claude\n");
  await agent.run("capture", "--once");
  expect([...new Set(server.seen)]).toEqual(["Bearer tk_environment", "Bearer tk_home", "Bearer tk_claude"]);
});

test("export, quotes, comments, a BOM and CRLF are read as they were meant", async () => {
  const server = await observedNtfy();
  for (const [source, password] of [
    [`\uFEFFexport NTFY_USERNAME="fleet"\r\n\r\nexport NTFY_PASSWORD='${PASSWORD}'\r\n`, PASSWORD],
    [`OTHER=$(date)\nNTFY_PASSWORD=old\n${login(`"${PASSWORD}" # new`)}# NTFY_PASSWORD=older\n`, PASSWORD],
    [login("a#b=c;d # comment"), "a#b=c;d"],
    [login("#abc"), "#abc"],
    [login("'$a`b\\n\"'"), '$a`b\\n"'],
  ]) {
    await agentOn(server, LOGIN, source).run("capture", "--once");
    expect([...new Set(server.seen.splice(0))]).toEqual([basic(password)]);
  }
});

test("a value that needs a shell is refused before any request, and never run", async () => {
  const server = await observedNtfy();
  const values = ["$(touch ran)", '"`touch ran`"', "$OTHER", "'open", "abc; export NTFY_PASSWORD", "abc OTHER=1"];
  for (const value of values) {
    const agent = agentOn(server, LOGIN, login(value));
    const { code, stderr } = await agent.run("send", "Bob", "gate", "green");
    expect({ value, code }).toEqual({ value, code: 3 });
    expect(stderr).toContain(`${agent.path(".claude/.env")}: the value of NTFY_PASSWORD needs a shell`);
    expect(stderr).not.toContain(value);
    expect(agent.has("ran")).toBe(false);
  }
  expect(server.seen).toEqual([]);
});

test("a missing variable is named before any request", async () => {
  const server = await observedNtfy();
  const { code, stderr } = await agentOn(server, LOGIN, "NTFY_USERNAME=fleet\n").run("capture", "--once");
  expect({ code, stderr }).toEqual({ code: 3, stderr: expect.stringContaining("found for NTFY_PASSWORD.") });
  expect(server.seen).toEqual([]);
});

test.each([PASSWORD, "wrong secret"])("the password %j reaches no output and no other file", async (password) => {
  const server = await startNtfy({ access: "agent-bus*" });
  const agent = agentOn(server, LOGIN, login(`'${password}'`));
  let text = "";
  for (const command of ["setup", "send Bob gate green", "inbox", "status --json", "capture --once"]) {
    const { stdout, stderr } = await agent.run(...command.split(" "));
    text += stdout + stderr;
  }
  for (const name of readdirSync(agent.home, { recursive: true })) {
    if (name !== ".claude/.env" && statSync(agent.path(name)).isFile()) text += agent.read(name);
  }
  expect(text).toContain(server.url);
  expect([password, btoa(`fleet:${password}`)].filter((secret) => text.includes(secret))).toEqual([]);
});

test("a 401 is exit 5, and nothing tries those credentials again by itself", async () => {
  const server = await observedNtfy();
  const agent = agentOn(server, LOGIN, login("wrong"));
  expect((await agent.run("capture", "--once")).code).toBe(5);
  expect(server.seen.splice(0)).toContain(basic("wrong"));
  for (const command of ["capture --once", "wait"]) {
    const { code, stderr } = await agent.run(...command.split(" "));
    expect({ command, code, stderr }).toEqual({ command, code: 5, stderr: expect.stringContaining("HTTP 401") });
  }
  const capture = agent.start(["capture"]);
  await capture.prints("HTTP 401");
  await capture.kill();
  expect(server.seen).toEqual([]);

  // A typed command may try again, but only a few times.
  for (let run = 0; run < 8; run++) expect((await agent.run("watch")).code).toBe(5);
  expect(server.seen.length).toBeLessThanOrEqual(5);

  agent.write(".claude/.env", login(`'${PASSWORD}'`));
  await agent.ok("capture", "--once");
});

test("an .env that is a folder, endless or not UTF-8 stops nothing while the token is elsewhere", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const agent = agentOn(server, TOKEN);
  writeFileSync(agent.path(".claude/.env"), `# José\nNTFY_TOKEN=${server.token}\n`, "latin1");
  mkdirSync(agent.path(".env"));
  await agent.send("Bob", "gate", "green");

  rmSync(agent.path(".claude/.env"));
  symlinkSync("/dev/zero", agent.path(".claude/.env"));
  await agent.with({ env: { NTFY_TOKEN: server.token } }).send("Bob", "gate", "green");
  expect((await agent.run("send", "Bob", "gate", "green")).stderr).toContain(`${agent.path(".env")} is a folder`);
});

test("a pipe that a secrets manager serves is read, once for each command", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const agent = agentOn(server, TOKEN);
  await agent.shell("mkfifo -m 600 ~/.claude/.env");
  expect((await agent.run("send", "Bob", "gate", "green")).stderr).toContain("is a pipe that gave no answer");
  for (const command of ["send Bob gate green", "setup --no-service", "doctor"]) {
    const served = agent.shell(`echo NTFY_TOKEN=${server.token} >~/.claude/.env`);
    await agent.ok(...command.split(" "));
    await served;
  }
});
