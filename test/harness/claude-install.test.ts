import { expect, test } from "bun:test";
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { binary, ROOT } from "../support/binary.ts";
import { emptyHome, host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { until } from "../support/scratch.ts";
import { bash, claudeHost, NOTICE, openClaude, reader, withClaude } from "./support/claude.ts";
import { CLAUDE } from "./support/clients.ts";
import { startModel } from "./support/model.ts";
import { leavesNothing, processesOf } from "./support/terminal.ts";

const cli = (agent, model, args, stdin) => withClaude(agent, model).start(args, { program: CLAUDE, stdin });

function clone(agent) {
  for (const name of ["skill", ".claude-plugin"])
    cpSync(join(ROOT, name), agent.path(`clone/${name}`), { recursive: true });
  return agent.path("clone");
}

function linkToClone(agent) {
  mkdirSync(agent.path(".claude/skills"), { recursive: true });
  symlinkSync(join(clone(agent), "skill"), agent.path(".claude/skills/ntfy-bus"));
}

async function fromMarketplace(agent) {
  for (const args of [
    ["marketplace", "add", clone(agent)],
    ["install", "ntfy-bus@ntfy-bus"],
  ]) {
    expect((await cli(agent, startModel(), ["plugin", ...args]).exit()).code).toBe(0);
  }
}

test("the plugin and the marketplace are valid", async () => {
  for (const folder of [join(ROOT, "skill"), ROOT]) {
    const { code, stdout } = await cli(emptyHome(), startModel(), ["plugin", "validate", "--strict", folder]).exit();
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining("passed") });
  }
});

test.each([
  ["a link to a clone", linkToClone, {}],
  ["a marketplace", fromMarketplace, {}],
  ["setup, with CLAUDE_CONFIG_DIR", () => {}, { CLAUDE_CONFIG_DIR: "elsewhere" }],
])("installed from %s, a session wakes once", async (_, install, { CLAUDE_CONFIG_DIR }) => {
  const server = await startNtfy();
  let bob = await (await host("Bob", server)).repo("project");
  if (CLAUDE_CONFIG_DIR) bob = bob.with({ env: { CLAUDE_CONFIG_DIR: bob.path(CLAUDE_CONFIG_DIR) } });
  await install(bob);
  await bob.ok("setup", "--harness", "claude");
  const claude = await openClaude(bob);
  await server.publish("Ann→Bob: s", "hello");
  await claude.model.hears("│ hello");
  expect(claude.model.heard(NOTICE)).toHaveLength(1);
  expect(processesOf(bob).filter(({ command }) => command.endsWith("ntfy-bus follow "))).toHaveLength(1);
});

test("where the binary is missing the user is told once, and the monitor takes it up when it comes", async () => {
  const bob = await emptyHome().repo("project");
  linkToClone(bob);
  const first = await openClaude(bob, { role: null });
  await first.shows("binary is not installed");
  const second = await openClaude(bob, { role: null });
  await second.shows("1 monitor");
  expect(second.screen()).not.toContain("not installed");

  mkdirSync(bob.path(".local/bin"), { recursive: true });
  symlinkSync(binary(), bob.path(".local/bin/ntfy-bus"));
  await bob.ok("setup", "--agent", "Bob", "--harness", "none");
  await second.isArmed("follow");
  expect(first.model.total + second.model.total).toBe(0);
});

test("claude -p is not woken, and starts nothing", async () => {
  const bob = await claudeHost("Bob");
  await bob.send("Bob", "waiting", "b");
  const during = [];
  const model = startModel(() => {
    during.push(...processesOf(bob).filter(({ command }) => /follow|ringer/.test(command)));
    return model.requests.length === 1 ? bash("ntfy-bus status") : undefined;
  });
  expect((await cli(bob, model, ["-p", "hello", "--permission-mode", "default"]).exit()).stdout).toBe("ok\n");
  expect([model.requests.length, model.heard(NOTICE), model.heard("[bus-waker]"), during]).toEqual([2, [], [], []]);
  await leavesNothing(bob);
});

test("a stream-json session, which starts no monitor, wakes by the doorbell", async () => {
  const bob = await claudeHost("Bob");
  const model = startModel(reader);
  const formats = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
  const claude = cli(bob, model, ["-p", ...formats, "--permission-mode", "default"], "pipe");
  claude.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content: "hello" } })}\n`);
  await until("a doorbell", async () => (await bob.status()).wakers[0]?.role === "doorbell");
  await bob.send("Bob", "s", "streamed");
  await model.hears("│ streamed");
  await claude.stdin.end();
  await leavesNothing(bob);
});
