import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { binary } from "../support/binary.ts";
import { CONFIG, emptyHome, host } from "../support/host.ts";
import { onCleanup, until } from "../support/scratch.ts";
import { withManager } from "../support/services.ts";

const SETTINGS = ".claude/settings.json";
const ALL = ["--harness", "claude,codex,opencode", "--no-service"];
const latin1 = (text) => Buffer.from(text, "latin1");
const filesOf = (agent) =>
  fs
    .readdirSync(agent.home, { recursive: true })
    .filter((name) => !/^\.claude(?:$|\/ntfy-)/.test(name))
    .sort();

function link(agent, name, target) {
  fs.mkdirSync(agent.path(`${name}/..`), { recursive: true });
  fs.symlinkSync(target, agent.path(name));
}

test.each([
  [SETTINGS, '{"name": "José"}'],
  [".codex/AGENTS.md", "Ask José.\n"],
  [".codex/config.toml", "# José\n"],
  [".config/opencode/opencode.json", '{"username": "José"}'],
  [CONFIG, '{"agent_id": "Me", "comment": "José"}'],
])("%s that is not UTF-8 is refused by name, and keeps its bytes", async (name, text) => {
  const agent = emptyHome();
  agent.write(name, "");
  fs.writeFileSync(agent.path(name), latin1(text));
  const { code, stderr } = await agent.run("setup", ...ALL);
  expect([code, stderr]).toEqual([3, expect.stringContaining(`${agent.path(name)} is not UTF-8`)]);
  expect(fs.readFileSync(agent.path(name))).toEqual(latin1(text));
});

test("uninstall names a file that it cannot edit, and does the rest", async () => {
  const agent = emptyHome();
  await agent.ok("setup", ...ALL);
  fs.appendFileSync(agent.path(".codex/AGENTS.md"), latin1("Ask José.\n"));
  const bytes = fs.readFileSync(agent.path(".codex/AGENTS.md"));
  const { code, stdout } = await agent.run("uninstall");
  expect([code, stdout]).toEqual([1, expect.stringContaining("AGENTS.md is not UTF-8")]);
  expect([fs.readFileSync(agent.path(".codex/AGENTS.md")), agent.has(SETTINGS)]).toEqual([bytes, false]);
});

test("a file that needs no edit stops nothing", async () => {
  const agent = withManager(emptyHome(), "systemctl");
  agent.write(SETTINGS, { statusLine: { type: "command", command: "cat ~/.env /dev/zero" } });
  for (const name of [".env", ".codex/config.toml", ".config/systemd/user/odd.service"])
    fs.mkdirSync(agent.path(name), { recursive: true });
  link(agent, ".config/systemd/user/endless.service", "/dev/zero");
  await agent.ok("setup");
  await agent.ok("doctor");
  await agent.ok("uninstall");
});

test("links stay links, whether or not they lead anywhere, and hard links stay one file", async () => {
  const agent = emptyHome();
  link(agent, SETTINGS, "../dotfiles/settings.json");
  link(agent, CONFIG, "../dotfiles/bus.json");
  agent.write("dotfiles/AGENTS.md", "Mine.\n");
  fs.mkdirSync(agent.path(".codex"));
  fs.linkSync(agent.path("dotfiles/AGENTS.md"), agent.path(".codex/AGENTS.md"));
  await agent.ok("setup", ...ALL);
  for (const name of ["settings.json", "bus.json", "AGENTS.md"])
    expect(agent.read(`dotfiles/${name}`)).toContain("ntfy-");
  await agent.ok("uninstall");
  expect([SETTINGS, CONFIG].map((name) => fs.lstatSync(agent.path(name)).isSymbolicLink())).toEqual([true, true]);
  expect([agent.has("dotfiles/settings.json"), agent.read("dotfiles/AGENTS.md")]).toEqual([false, "Mine.\n"]);
});

test("a link to /dev/null is left alone", async () => {
  const agent = emptyHome();
  link(agent, ".codex/AGENTS.md", "/dev/null");
  expect((await agent.ok("setup", ...ALL)).stdout).toContain("by hand");
  expect(fs.readlinkSync(agent.path(".codex/AGENTS.md"))).toBe("/dev/null");
});

test("what cannot be written is printed, the rest is done, and doctor agrees", async () => {
  const agent = emptyHome();
  agent.write("store/settings.json", "{}\n", 0o444);
  fs.chmodSync(agent.path("store"), 0o555);
  onCleanup(() => fs.chmodSync(agent.path("store"), 0o755));
  link(agent, SETTINGS, agent.path("store/settings.json"));
  const { stdout } = await agent.ok("setup", ...ALL);
  expect(stdout).toMatch(/is read-only\. Do this by hand.*\n +permissions\.allow = \["Bash\(ntfy-bus send \*\)"\]/);
  expect([agent.read(SETTINGS), agent.has(".codex/config.toml")]).toEqual(["{}\n", true]);
  const faults = async () => (await agent.run("doctor", "--json")).json.filter(({ level }) => level === "fault");
  expect(await faults()).toMatchObject([{ check: "claude", remedy: expect.stringContaining("by hand") }]);

  const settings = {};
  for (const [, path, sign, value] of stdout.matchAll(/^ {4}([\w.]+) ([=+]) (.*)$/gm)) {
    const keys = path.split(".");
    const parent = keys
      .slice(0, -1)
      .reduce((object, key) => Object.assign(object, { [key]: object[key] ?? {} })[key], settings);
    parent[keys.at(-1)] = sign === "=" ? JSON.parse(value) : [...parent[keys.at(-1)], JSON.parse(value)];
  }
  fs.chmodSync(agent.path(SETTINGS), 0o644);
  agent.write(SETTINGS, settings);
  fs.chmodSync(agent.path(SETTINGS), 0o444);
  expect(await faults()).toEqual([]);
});

test("uninstall undoes every profile, whatever the variables say by then", async () => {
  const agent = withManager(emptyHome(), "systemctl");
  for (const profile of ["work", "play"]) agent.write(`${profile}/claude/settings.json`, '{"model": "x"}');
  const before = filesOf(agent);
  for (const profile of ["work", "play"]) {
    const [CLAUDE_CONFIG_DIR, CODEX_HOME, OPENCODE_CONFIG_DIR] = ["claude", "codex", "opencode"].map((name) =>
      agent.path(`${profile}/${name}`),
    );
    await agent.with({ env: { CLAUDE_CONFIG_DIR, CODEX_HOME, OPENCODE_CONFIG_DIR } }).ok("setup", ...ALL);
    expect(agent.has(`${profile}/opencode/plugins/ntfy-bus.js`)).toBe(true);
  }
  agent.write("work/claude/settings.json", `${agent.read("work/claude/settings.json")}\n`);
  agent.configure({ state_dir: "~/.claude/ntfy-elsewhere" });
  await agent.ok("uninstall");
  expect(filesOf(agent).filter((name) => name !== "calls")).toEqual(before);
  for (const profile of ["work", "play"])
    expect(JSON.parse(agent.read(`${profile}/claude/settings.json`))).toEqual({ model: "x" });
});

test.each([
  ["a link on PATH", "bin/ntfy-bus", "bin/ntfy-bus", (version) => `../versions/${version}/ntfy-bus`, "bin/ntfy-bus"],
  [
    "a link beside the versions",
    "versions/latest",
    "versions/latest/ntfy-bus",
    (version) => version,
    "versions/1/ntfy-bus",
  ],
])("behind %s, the wiring and a running daemon outlive an upgrade", async (_, name, stable, target, started) => {
  const agent = withManager(emptyHome(), "systemctl");
  const install = (version) => {
    fs.mkdirSync(agent.path(`versions/${version}`), { recursive: true });
    fs.copyFileSync(binary(), agent.path(`versions/${version}/ntfy-bus`));
    link(agent, `${name}.new`, target(version));
    fs.renameSync(agent.path(`${name}.new`), agent.path(name));
  };
  install("1");
  const run = (program, ...args) => agent.start(args, { program: agent.path(program) });
  expect((await run(started, "setup", "--harness", "claude,codex,opencode").exit()).code).toBe(0);
  const daemon = run(stable, "daemon");
  await until("the daemon", async () => (await agent.status()).capture.pid === daemon.pid);
  install("2");
  fs.rmSync(agent.path("versions/1"), { recursive: true });

  for (const file of [
    SETTINGS,
    ".codex/config.toml",
    ".config/opencode/opencode.json",
    ".config/opencode/plugins/ntfy-bus.js",
    ".config/systemd/user/ntfy-bus.service",
  ]) {
    expect(agent.read(file)).toContain(agent.path(stable));
  }
  // The plugin's own link is how a session runs it.
  expect((await run(".claude/skills/ntfy-bus/bin/ntfy-bus", "setup").exit()).lines[0]).toBe("Nothing needs changing.");
  const isNew = async () =>
    (
      await agent.shell(`ps -o args= -p ${daemon.pid}; ls -l /proc/${daemon.pid}/exe || lsof -p ${daemon.pid}`)
    ).stdout.includes("versions/2");
  await until("the daemon to become the new binary", isNew);
});

test("a config that is endless or too large is refused at once, and a locked host does not read it", async () => {
  const home = await host("Host");
  const [endless, large] = [await home.repo("endless"), await home.repo("large")];
  link(home, `endless/${CONFIG}`, "/dev/zero");
  home.write(`large/${CONFIG}`, " ".repeat(1024 * 1024 + 1));
  expect((await endless.ok("doctor")).stdout).toContain("is ignored");
  home.configure({ per_repo_identity_allowed: true });
  for (const [repo, cause] of [
    [endless, "links to a device"],
    [large, "is larger than the limit of 1 MiB"],
  ]) {
    const { code, stderr } = await repo.run("inbox");
    expect([code, stderr]).toEqual([3, expect.stringContaining(`${repo.cwd}/${CONFIG} ${cause}`)]);
    expect([(await repo.run("statusline")).code, (await repo.run("doctor")).code]).toEqual([1, 1]);
  }
});

test.each([
  [{ state_dir: "~/file/store" }, "status", "file/store"],
  [{ inbox_jsonl: "~/.claude" }, "capture --once", ".claude"],
  [{ waker: { pidfile: "~/loop" } }, "daemon", "loop"],
])("with %j, the error has the path and a next step", async (config, command, path) => {
  const me = await host("Me", undefined, config);
  me.write("file", "");
  link(me, "loop", "loop");
  const { stderr } = await me.run(...command.split(" "));
  expect(stderr).toMatch(new RegExp(`Cannot use ${me.path(path)}\\S*: [a-z ,]+\\. [A-Z]`));
});

test("a damaged file of our own is named", async () => {
  const me = await host("Me");
  me.write(".claude/ntfy-bus.private/journal.json", "{");
  expect((await me.run("uninstall")).stderr).toContain("journal.json is damaged. Restore it or remove it");
});

test("uninstall keeps what the user wrote after ours, or had at our paths", async () => {
  const agent = emptyHome();
  const own = {
    ".codex/AGENTS.md": "one",
    ".config/opencode/ntfy-bus.md": "Mine.\n",
    "dotfiles/plugin.js": "// mine\n",
  };
  for (const [name, text] of Object.entries(own)) agent.write(name, text);
  link(agent, ".config/opencode/plugins/ntfy-bus.js", agent.path("dotfiles/plugin.js"));
  await agent.ok("setup", ...ALL);
  const comments = '# my note\n# command = "old"\n';
  fs.appendFileSync(agent.path(".codex/config.toml"), `\n${comments}`);
  fs.appendFileSync(agent.path(".codex/AGENTS.md"), "two\n");
  agent.write(".claude/skills/ntfy-bus/notes.md", "Notes.\n");
  await agent.ok("uninstall");
  const kept = { ...own, ".codex/AGENTS.md": "one\ntwo\n", ".claude/skills/ntfy-bus/notes.md": "Notes.\n" };
  expect(Object.keys(kept).map((name) => agent.read(name))).toEqual(Object.values(kept));
  expect(agent.read(".codex/config.toml").trim()).toBe(comments.trim());
  expect(agent.read(".config/opencode/plugins/ntfy-bus.js")).toBe("// mine\n");
});

test("doctor finds a fault in a harness whose whole wiring is left to the user", async () => {
  const agent = emptyHome();
  agent.write(".codex/config.toml", "", 0o444);
  expect((await agent.ok("setup", ...ALL)).stdout).toContain("[mcp_servers.ntfy-bus]");
  expect((await agent.run("doctor")).stdout).toMatch(/FAULT codex.*\n.*by hand/);
});
