import { expect, test } from "bun:test";
import { copyFileSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { binary } from "../support/binary.ts";
import { withNtfy } from "../support/fleet.ts";
import { Agent } from "../support/host.ts";
import { answers } from "../support/ntfy.ts";
import { launch } from "../support/process.ts";
import { freePort, scratchDir, until } from "../support/scratch.ts";
import { withManager } from "../support/services.ts";

const READ_PLIST = "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))";

/** What each manager's own parser makes of a unit. */
const READERS = {
  async systemctl(path) {
    const verify = (env) =>
      launch(["systemd-analyze", "--user", "--man=no", "verify", path], {
        env: { PATH: "/usr/bin:/bin", HOME: "/tmp", XDG_RUNTIME_DIR: scratchDir("run"), LANG: "C.UTF-8", ...env },
      }).exit();
    const { code, stderr } = await verify();
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    const { stdout } = await verify({ SYSTEMD_LOG_LEVEL: "debug" });
    const values = (key) => [...stdout.matchAll(new RegExp(`^\\s+${key}: (.*)$`, "gm"))].map(([, value]) => value);
    // The dump quotes as a shell does, and systemd turns $$ into $ as it starts the program.
    const words = await launch(["bash", "-c", `printf '%s\\n' ${values("Command Line")[0]}`]).exit();
    return {
      command: words.lines.map((word) => word.replaceAll("$$", "$")),
      env: Object.fromEntries(values("Environment").map((pair) => pair.split(/=(.*)/, 2))),
      cwd: values("WorkingDirectory")[0],
    };
  },
  async launchctl(path) {
    const [plist] = (await launch(["python3", "-c", READ_PLIST, path], { env: { PATH: "/usr/bin" } }).exit()).json;
    return { command: plist.ProgramArguments, env: plist.EnvironmentVariables, cwd: plist.WorkingDirectory };
  },
};

test.each([
  ["systemctl", ".config/systemd/user", "my 100% home"],
  ["systemctl", ".config/systemd/user", `a "b" 'c' $HOME %h \\n é @LOG@`],
  ["launchctl", "Library/LaunchAgents", `a "b" <c> & $HOME é @LOG@`],
])("%s: each unit in %s parses and does its job, from a home named %s", async (manager, folder, name) => {
  const home = join(scratchDir("home"), name);
  mkdirSync(home);
  const plain = await withNtfy(new Agent(home));
  const program = join(home, "ntfy-bus");
  copyFileSync(binary(), program);
  const agent = withManager(plain, manager);
  const runIn = async (place, ...args) =>
    expect((await place.start(args, { program }).exit()).stderr).not.toContain("ntfy-bus:");
  const startUnit = async (pattern) => {
    const file = await until(
      `the unit ${pattern}`,
      () => agent.has(folder) && readdirSync(agent.path(folder)).find((unit) => pattern.test(unit)),
    );
    // In a folder of its own, so that systemd-analyze looks at this unit alone.
    const copy = join(scratchDir("unit"), file);
    copyFileSync(agent.path(`${folder}/${file}`), copy);
    const { command, env, cwd } = await READERS[manager](copy);
    return launch(command, { env, cwd });
  };

  const listen = `127.0.0.1:${freePort()}`;
  const init = runIn(agent, "server", "init", "--agent", "Host", "--listen", listen);
  await startUnit(/-server\./);
  await answers(`http://${listen}`);
  await init;

  await startUnit(/ntfy-bus\.(?:service|plist)/);
  await plain.send("Host", "for the daemon", "b");
  await until("the wake log", () => plain.has(".claude/ntfy-bus.wake.log"));

  await runIn(await agent.repo("api"), "setup", "--repo", "--agent", "Api", "--capture", "timer");
  await plain.send("Api", "for the timer", "b");
  expect((await (await startUnit(/-capture\.(?:service|plist)/)).exit()).code).toBe(0);
  expect(plain.read(".claude/ntfy-inbox.api.jsonl")).toContain("for the timer");
  const timer = readdirSync(agent.path(folder)).filter((file) => file.endsWith(".timer"));
  expect(timer).toHaveLength(manager === "systemctl" ? 1 : 0);
  for (const file of timer) await READERS.systemctl(agent.path(`${folder}/${file}`));
});
