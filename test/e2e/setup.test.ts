import { expect, test } from "bun:test";
import { lstatSync, mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { CONFIG, emptyHome } from "../support/host.ts";
import { withManager } from "../support/services.ts";
import { onTerminal } from "../support/terminal-run.ts";

const SETTINGS = ".claude/settings.json";
const SKILL = ".claude/skills/ntfy-bus";
const UNITS = ".config/systemd/user";

/** Each file's text, but for the store and what the stand-ins note. */
function snapshot(agent) {
  const names = [...new Bun.Glob("**").scanSync({ cwd: agent.home, dot: true })];
  const kept = names.filter((name) => !/^(?:calls|running-|lingers|\.claude\/ntfy-bus[/.](?!config))/.test(name));
  return Object.fromEntries(kept.map((name) => [name, agent.read(name)]));
}

function bashVersionHost() {
  const agent = withManager(emptyHome(), "systemctl");
  const hook = (command) => ({ type: "command", command });
  agent.write("clone/SKILL.md", "the bash skill");
  mkdirSync(agent.path(".claude/skills"), { recursive: true });
  symlinkSync(agent.path("clone"), agent.path(SKILL));
  agent.write(CONFIG, { agent_id: "Old", endpoint: "local", topic: "t", mine: 1, waker: { wakelog: "~/kept.log" } });
  agent.write(SETTINGS, {
    statusLine: hook(`"$HOME/${SKILL}/statusline/bus-segment.sh"`),
    enabledPlugins: { "ntfy-bus@elsewhere": true },
    hooks: {
      SessionStart: [{ hooks: [hook(`bash ~/${SKILL}/hooks/arm-bus-waker.sh`)] }],
      PreToolUse: [{ matcher: "Bash", hooks: [hook("mine"), hook(`$HOME/${SKILL}/hooks/BridgeBodyGuard.hook.ts`)] }],
    },
  });
  agent.write(`${UNITS}/bus-waker.service`, `[Service]\nExecStart=%h/${SKILL}/daemons/bus-waker-daemon.sh\n`);
  agent.write(`${UNITS}/ntfy-poll.service`, `[Service]\nExecStart=%h/${SKILL}/daemons/ntfy-poll-to-jsonl.sh\n`);
  agent.write(`${UNITS}/ntfy-poll.timer`, "[Timer]\n");
  agent.write(`${UNITS}/other.service`, "[Service]\n");
  return agent;
}

test("a dry run shows each change and makes none, and a second run changes nothing", async () => {
  const agent = bashVersionHost();
  const before = snapshot(agent);
  const dry = await agent.ok("setup", "--dry-run");
  expect([snapshot(agent), agent.has(".claude/ntfy-bus"), agent.has(".claude/ntfy-bus.private")]).toEqual([
    before,
    false,
    false,
  ]);
  expect(agent.calls()).not.toMatch(/enable|disable|restart/);
  expect(dry.stdout).toContain('waker.pidfile = "~/.claude/ntfy-bus.daemon.pid"');

  const steps = (lines) =>
    lines
      .filter((line) => /^(?:create|update|move|link|start|stop) /.test(line))
      .map((line) => line.replace(/\.\d+$/, ""));
  expect(steps((await agent.ok("setup")).lines)).toEqual(steps(dry.lines.map((line) => line.replace("would ", ""))));
  expect((await agent.ok("setup")).lines[0]).toBe("Nothing needs changing.");
});

test("the bash version's hooks and units are replaced, its clone is untouched, and uninstall puts it back", async () => {
  const agent = bashVersionHost();
  const before = snapshot(agent);
  await agent.ok("setup");
  const after = snapshot(agent);
  const names = (prefix) =>
    Object.keys(after)
      .filter((name) => name.startsWith(prefix))
      .sort();
  expect([names("clone/"), after["clone/SKILL.md"]]).toEqual([["clone/SKILL.md"], "the bash skill"]);
  expect(lstatSync(agent.path(SKILL)).isDirectory()).toBe(true);
  expect(names(UNITS)).toEqual([`${UNITS}/ntfy-bus.service`, `${UNITS}/other.service`]);
  for (const call of [
    "disable --now ntfy-poll.timer",
    "disable --now bus-waker.service",
    "enable ntfy-bus.service",
    "enable-linger",
  ]) {
    expect(agent.calls()).toContain(call);
  }
  const { hooks, enabledPlugins, statusLine } = JSON.parse(after[SETTINGS]);
  expect(hooks).toEqual({ PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: "mine" }] }] });
  expect([enabledPlugins, statusLine.command.endsWith("hook statusline")]).toEqual([
    { "ntfy-bus@elsewhere": false },
    true,
  ]);
  expect(JSON.parse(after[CONFIG])).toMatchObject({
    agent_id: "Old",
    mine: 1,
    waker: { wakelog: "~/kept.log", seen_ids: expect.any(String) },
  });

  await agent.send("Old", "kept", "b");
  await agent.ok("uninstall");
  expect(snapshot(agent)).toEqual({ ...before, [CONFIG]: after[CONFIG] });
  expect(readlinkSync(agent.path(SKILL))).toBe(agent.path("clone"));
  expect(await agent.json("inbox")).toMatchObject([{ subject: "kept" }]);
});

test("uninstall keeps what the user has changed since setup", async () => {
  const agent = emptyHome();
  agent.write(SETTINGS, '{"permissions": {"allow": ["Bash(ls)"]}}');
  await agent.ok("setup");
  agent.write(SETTINGS, agent.read(SETTINGS).replace("{", '{"model": "x", '));
  await agent.ok("uninstall");
  expect(agent.read(SETTINGS)).toBe('{"model": "x", "permissions": {"allow": ["Bash(ls)"]}}');
  expect((await agent.ok("uninstall")).lines[0]).toBe("Nothing needs changing.");
});

test.each(["systemctl", "launchctl"])("%s: each identity has one unit, a daemon or a timer", async (program) => {
  const agent = withManager(emptyHome(), program);
  const running = () =>
    [...new Bun.Glob("running-*").scanSync(agent.home)]
      .map((name) => name.replace(/local\.|\.\w+$|-[\da-f]{6}\b/g, ""))
      .sort();
  await agent.ok("setup");
  const repo = await agent.repo("api", "Api");
  await repo.ok("setup", "--repo", "--agent", "Renamed");
  expect(running()).toEqual(["running-ntfy-bus", "running-ntfy-bus-api"]);
  await agent.ok("setup", "--capture", "timer");
  await agent.ok("setup");
  expect(running()).toEqual(["running-ntfy-bus-api", "running-ntfy-bus-capture"]);
  await agent.ok("uninstall");
  expect(running()).toEqual([]);
});

test("without a service manager, setup says so and the rest works", async () => {
  const agent = emptyHome();
  expect((await agent.ok("setup", "--agent", "Bob")).stdout).toMatch(
    /No service manager answers.*\n.*Bob is on the bus/,
  );
});

test("on a terminal, setup asks", async () => {
  const repo = await emptyHome().repo("api");
  const host = onTerminal(repo, ["setup", "--no-service"]);
  await host.answer("a name of its own", "n");
  await host.answer("name on the bus", "Zoë\r");
  await host.answer("Which bus", "\r");
  expect(await host.child.exited).toBe(0);
  expect(await repo.status()).toMatchObject({ name: "Zoë", endpoint: "local", locked: true });

  const own = onTerminal(repo, ["setup", "--repo", "--no-service"]);
  await own.answer("Allow per-repo identities", "y");
  await own.answer("name on the bus", "\r");
  await own.shows("api is on the bus");
});

test("a new config is laid out for reading", async () => {
  const agent = emptyHome();
  await agent.ok("setup", "--harness", "claude,opencode");
  for (const text of [CONFIG, SETTINGS, ".config/opencode/opencode.json"].map((name) => agent.read(name))) {
    expect(text).toBe(`${JSON.stringify(JSON.parse(text), null, 2)}\n`);
  }
});

test("a null in the settings is filled, and a value of the wrong kind is named", async () => {
  const agent = emptyHome();
  agent.write(SETTINGS, { sandbox: true });
  expect((await agent.run("setup")).stderr).toContain("settings.json: sandbox is not an object");
  agent.write(SETTINGS, { sandbox: null, permissions: { allow: null } });
  await agent.ok("setup");
  expect(JSON.parse(agent.read(SETTINGS)).sandbox.filesystem.allowWrite).toHaveLength(1);
});

test("uninstall leaves entries that the user had before setup", async () => {
  const agent = emptyHome();
  const files = {
    [SETTINGS]: '{"permissions": {"allow": ["Bash(ntfy-bus send *)"]}}',
    ".codex/config.toml":
      'sandbox_workspace_write = { network_access = true }\n[mcp_servers.ntfy-bus]\ncommand = "mine"\n',
    ".config/opencode/opencode.json": '{"mcp": {"ntfy-bus": {"enabled": false}}}',
  };
  for (const [name, text] of Object.entries(files)) agent.write(name, text);
  await agent.ok("setup", "--harness", "claude,codex,opencode");
  expect((await agent.run("doctor")).stdout).toContain("The MCP server is disabled");
  for (const name of Object.keys(files)) agent.write(name, `${agent.read(name)}\n`);
  await agent.ok("uninstall");
  for (const [name, text] of Object.entries(files)) {
    const { parse } = name.endsWith(".toml") ? Bun.TOML : JSON;
    expect(parse(agent.read(name))).toEqual(parse(text));
  }
});

test("a unit goes where systemd looks, not where the shell's XDG_CONFIG_HOME says", async () => {
  const agent = withManager(emptyHome(), "systemctl");
  agent.write("xdg/systemd/user/ntfy-bus.service", "# Written by ntfy-bus setup.\n");
  await agent.with({ env: { XDG_CONFIG_HOME: agent.path("xdg") } }).ok("setup");
  expect([UNITS, "xdg/systemd/user"].map((folder) => agent.has(`${folder}/ntfy-bus.service`))).toEqual([true, false]);
});
