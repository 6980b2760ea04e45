import { expect, test } from "bun:test";
import { appendFileSync, cpSync, existsSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { version } from "../../package.json";
import { ROOT } from "../support/binary.ts";
import { Agent, emptyHome } from "../support/host.ts";
import { scratchDir } from "../support/scratch.ts";
import { checkoutFiles } from "./checkout.ts";

const COMPILED = ".local/share/ntfy-bus/ntfy-bus";
const REGISTRY_VARIABLE =
  /^(npm_config_(registry|cafile|userconfig)|bun_config_registry|\w+_proxy|ssl_cert_\w+|node_extra_ca_certs)$/i;
const TOOLS = { bun: { bun: process.execPath }, npm: { npm: Bun.which("npm"), node: Bun.which("node") } };
const hasNpm = Object.values(TOOLS.npm).every(Boolean);
if (!hasNpm) console.error("\nNOT CHECKED: installing with npm. Install Node.js and npm, then test again.\n");

/** A HOME with just one package manager put on its PATH. */
function machine(tool) {
  const agent = new Agent(scratchDir("package"));
  mkdirSync(agent.path("tools"));
  for (const [name, path] of Object.entries(TOOLS[tool])) symlinkSync(path, agent.path(`tools/${name}`));
  return agent.with({ env: { PATH: `${agent.path("tools")}:${agent.env.PATH}` } });
}

/** Only a step that installs learns how to reach the registry. */
function online(agent) {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => REGISTRY_VARIABLE.test(name)));
  const config = scratchDir("registry");
  const npmrc = join(homedir(), ".npmrc");
  if (existsSync(npmrc)) symlinkSync(npmrc, join(config, ".npmrc"));
  return agent.with({ env: { npm_config_userconfig: join(config, ".npmrc"), XDG_CONFIG_HOME: config, ...env } });
}

async function ok(agent, program, ...args) {
  const result = await agent.start(args, { program }).exit();
  if (result.code !== 0) throw new Error(`${program} ${args.join(" ")}:\n${result.stdout}${result.stderr}`);
  return result;
}

async function packageSource(agent, tool, kind) {
  const source = await agent.repo("source");
  for (const path of checkoutFiles()) cpSync(join(ROOT, path), join(source.cwd, path));
  if (kind === "tarball") {
    await ok(source, tool, ...(tool === "bun" ? ["pm", "pack"] : ["pack"]));
    return join(source.cwd, `ntfy-bus-${version}.tgz`);
  }
  await source.git("add", "-A");
  await source.git("commit", "-qm", "All");
  return `git+file://${source.cwd}`;
}

/** Gives the command's path. */
async function install(agent, tool, kind) {
  const source = await packageSource(agent, tool, kind);
  const where = tool === "npm" ? ["--prefix", agent.path(".npm-global"), "--no-audit"] : [];
  await ok(online(agent), tool, "install", "-g", ...where, source);
  return agent.path(tool === "npm" ? ".npm-global/bin/ntfy-bus" : ".bun/bin/ntfy-bus");
}

/** A folder whose files would leave a mark, or move the config, if Bun loaded them. */
function trapped(agent) {
  agent.write("trap/.env", `NTFY_HOME=${agent.path("moved")}\n`);
  agent.write("trap/bunfig.toml", 'preload = ["./preload.js"]\n');
  agent.write("trap/preload.js", `await Bun.write(${JSON.stringify(agent.path("sprung"))}, "");`);
  return agent.with({ cwd: agent.path("trap") });
}

for (const tool of hasNpm ? ["bun", "npm"] : ["bun"]) {
  test.each(["tarball", "git URL"])(`${tool} installs from a %s, and mail arrives`, async (kind) => {
    const agent = trapped(machine(tool));
    const command = await install(agent.with({ cwd: agent.home }), tool, kind);
    // Without Bun, the first run installs one.
    const first = await ok(tool === "npm" ? online(agent) : agent, command, "--version");
    expect(first.stdout).toBe(`${version}\n`);

    await ok(agent, command, "setup", "--agent", "Alice", "--endpoint", "local", "--harness", "claude");
    const bob = await agent.repo("bob");
    await ok(bob, command, "setup", "--repo", "--agent", "Bob");
    const waiter = bob.start(["wait"], { program: command });
    const sent = await agent.start(["send", "Bob", "gate", "-"], { program: command, stdin: "it's green" }).exit();
    expect(sent.code).toBe(0);
    expect((await waiter.exit()).code).toBe(0);
    const inbox = await ok(bob, command, "inbox");
    expect(inbox.stdout).toContain("it's green");
    expect(inbox.stderr).not.toContain("Compiling");

    expect(realpathSync(agent.path(".claude/skills/ntfy-bus/bin/ntfy-bus"))).toBe(agent.path(COMPILED));
    expect([agent.has("sprung"), agent.has("moved")]).toEqual([false, false]);
  });
}

test("first runs at once compile once; new sources compile again, past a dead lock; a failed build fails", async () => {
  const installer = machine("bun");
  const command = await install(installer, "bun", "tarball");
  const agent = emptyHome().with({ env: { PATH: installer.env.PATH } });
  const runs = await Promise.all([1, 2, 3].map(() => ok(agent, command, "--version")));
  expect(runs.map(({ stdout }) => stdout)).toEqual(Array(3).fill(`${version}\n`));
  expect(runs.filter(({ stderr }) => stderr.includes("Compiling"))).toHaveLength(1);

  const versionFile = join(realpathSync(command), "../../src/base/version.ts");
  symlinkSync(String(runs[0].pid), agent.path(".local/share/ntfy-bus/lock"));
  await Bun.write(versionFile, 'export const VERSION = "next";\n');
  expect((await ok(agent, command, "--version")).stdout).toBe("next\n");

  appendFileSync(versionFile, "}");
  const broken = await agent.start(["--version"], { program: command }).exit();
  expect({ code: broken.code, stdout: broken.stdout }).toEqual({ code: 1, stdout: "" });
  expect((await ok(agent, agent.path(COMPILED), "--version")).stdout).toBe("next\n");
});

test("the trap does catch plain Bun", async () => {
  const agent = trapped(machine("bun"));
  agent.write("print.js", "console.log(process.env.NTFY_HOME);");
  expect((await ok(agent, "bun", agent.path("print.js"))).stdout).toContain("moved");
  expect(agent.has("sprung")).toBe(true);
});

// With one of these, npm prepares a git URL in a temporary clone. Under -g it then links to that clone, and deletes it.
test("no script makes npm prepare the package", async () => {
  const { scripts } = await Bun.file(join(ROOT, "package.json")).json();
  const triggers = ["build", "prepare", "prepack", "preinstall", "install", "postinstall"];
  expect(triggers.filter((name) => name in scripts)).toEqual([]);
});
