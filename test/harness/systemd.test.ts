import { expect, test } from "bun:test";
import { existsSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { getNtfy } from "../support/get-ntfy.ts";
import { startNtfy } from "../support/ntfy.ts";
import { launch } from "../support/process.ts";
import { freePort, until } from "../support/scratch.ts";
import { PROGRAM, systemdObstacle, systemdUser } from "./support/systemd.ts";

const DAEMON = "ntfy-bus.service";
const WAKE_LOG = ".claude/ntfy-bus.wake.log";

const setUp = (user, url) => user.ok("setup", "--agent", "Bob", "--endpoint", url, "--yes");

function holds(user, file, text) {
  return until(
    () => `"${text}" in ${file}:\n${user.log()}`,
    () => user.has(file) && user.read(file).includes(text),
  );
}

/** Only a daemon writes the wake log, and no command runs here that could capture in its place. */
async function daemonHears(user, server, subject) {
  await server.publish(`Ann→Bob: ${subject}`, "b");
  await holds(user, WAKE_LOG, subject);
}

/** Waits until the manager's account of a unit fits, and gives it. */
function becomes(user, unit, what, fits) {
  return until(
    () => `${unit} to be ${what}:\n${user.log()}`,
    async () => [await user.show(unit)].find(fits),
  );
}

/** A real ntfy that also serves https, with a certificate from a CA whose file is in this HOME. */
async function startPrivateNtfy(user) {
  const issue = async (name, ...more) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const command = ["openssl", "req", "-x509", ...key, "-subj", `/CN=${name}`, "-out", `${name}.pem`, ...more];
    const { code, stderr } = await launch(command, user).exit();
    if (code !== 0) throw new Error(stderr);
  };
  await issue("ca");
  const extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"];
  await issue("server", "-CA", "ca.pem", "-CAkey", "ca.key", ...extensions);
  const listen = `127.0.0.1:${freePort()}`;
  const config = { "listen-https": listen, "cert-file": user.path("server.pem"), "key-file": user.path("server.key") };
  return { server: await startNtfy({ config }), url: `https://${listen}`, ca: user.path("ca.pem") };
}

const obstacle = systemdObstacle();
if (obstacle) console.error(`test/harness/systemd.test.ts is not run here: ${obstacle}.`);
else defineTests();

function defineTests() {
  test("the server, the daemon and the timer run, and uninstall stops and removes them", async () => {
    const user = await systemdUser();
    user.install(".local/bin/ntfy", await getNtfy());
    await user.ok("server", "init", "--agent", "Bob", "--listen", `127.0.0.1:${freePort()}`);
    await user.send("Bob", "for the daemon", "b");
    await holds(user, WAKE_LOG, "for the daemon");
    await holds(user, ".claude/ntfy-inbox.jsonl", "for the daemon");

    await (await user.repo("api")).ok("setup", "--repo", "--agent", "Api", "--capture", "timer");
    const units = await user.units();
    const timer = units.find((unit) => unit.endsWith(".timer"));
    const capture = timer.replace(/timer$/, "service");
    expect(units).toEqual([capture, timer, "ntfy-bus-server.service", DAEMON]);
    const hasRun = (unit) => Number(unit.ExecMainExitTimestampMonotonic) > 0 && unit.ActiveState !== "activating";
    expect(await becomes(user, capture, "run by its timer", hasRun)).toMatchObject({ Result: "success" });
    // The timer's next turn is two minutes away.
    await user.send("Api", "for the timer", "b");
    expect(user.read(".claude/ntfy-inbox.api.jsonl")).not.toContain("for the timer");
    await user.systemctl("start", capture);
    expect(user.read(".claude/ntfy-inbox.api.jsonl")).toContain("for the timer");

    const pids = await Promise.all([DAEMON, "ntfy-bus-server"].map(async (unit) => (await user.show(unit)).MainPID));
    const running = () => pids.filter((pid) => existsSync(`/proc/${pid}`));
    expect(running()).toHaveLength(2);
    await user.ok("uninstall", "--yes");
    expect(running()).toEqual([]);
    expect(await user.units()).toEqual([]);
    for (const unit of units) expect([unit, (await user.show(unit)).ActiveState]).toEqual([unit, "inactive"]);
  });

  test("a token that is only exported reaches the daemon, and no unit", async () => {
    const [user, server] = [await systemdUser(), await startNtfy({ access: "agent-bus*" })];
    await setUp(user.with({ env: { NTFY_TOKEN: server.token } }), server.url);
    await daemonHears(user, server, "with a token");
    expect(await user.units()).toEqual([DAEMON]);
    for (const args of [["cat", DAEMON], ["show", DAEMON], ["show-environment"]])
      expect(await user.systemctl(...args)).not.toContain(server.token);
  });

  test("a private CA that only the shell names reaches the daemon, and doctor sees when it does not", async () => {
    const user = await systemdUser();
    const { server, url, ca } = await startPrivateNtfy(user);
    const shell = user.with({ env: { NODE_EXTRA_CA_CERTS: ca } });
    await setUp(shell, url);
    await daemonHears(user, server, "over https");
    await shell.ok("doctor");

    const unit = `.config/systemd/user/${DAEMON}`;
    expect(user.read(unit)).toContain("NODE_EXTRA_CA_CERTS");
    user.write(unit, user.read(unit).replace(/"NODE_EXTRA_CA_CERTS=[^"]*"/, ""));
    expect(user.read(unit)).not.toContain("NODE_EXTRA_CA_CERTS");
    await user.systemctl("daemon-reload");
    await user.systemctl("restart", DAEMON);
    expect((await shell.run("doctor")).code).toBe(1);
  });

  test("the notify hook finds ntfy-bus, and a program that is only on the shell's PATH", async () => {
    const [user, server] = [await systemdUser(), await startNtfy()];
    user.write("my tools/greet", "#!/bin/sh\necho greetings\n", 0o755);
    const hook = '#!/bin/sh\n{ ntfy-bus inbox; greet; echo finished; } >"$HOME/hook.log" 2>&1\n';
    user.write(".claude/bin/bus-wake-notify.sh", hook, 0o755);
    await setUp(user.with({ env: { PATH: `${user.path("my tools")}:${user.env.PATH}` } }), server.url);
    await server.publish("Ann→Bob: s", "for the hook");
    await holds(user, "hook.log", "finished");
    expect(user.read("hook.log")).toContain("│ for the hook");
    expect(user.read("hook.log")).toContain("greetings");
  });

  test.each(["while it runs", "before it starts"])(
    "a daemon whose repo is deleted %s stays stopped, doctor names the folder, and setup removes the unit",
    async (moment) => {
      const [user, server] = [await systemdUser(), await startNtfy()];
      await setUp(user, server.url);
      const repo = await user.repo("api", "Api");
      const unit = (await user.units()).find((name) => name !== DAEMON);
      await server.publish("Ann→Api: for the repo", "b");
      await holds(user, ".claude/ntfy-inbox.api.jsonl", "for the repo");
      await user.ok("doctor");

      if (moment === "before it starts") await user.systemctl("stop", unit);
      rmSync(repo.cwd, { recursive: true });
      if (moment === "before it starts") await user.systemctl("start", unit);
      // A unit that is to be restarted is in auto-restart meanwhile, and never dead or failed.
      const ended = await becomes(
        user,
        unit,
        "stopped",
        ({ SubState }) => !/^(?:running|start|stop|final)/.test(SubState),
      );
      expect(ended.SubState).toMatch(/^(?:dead|failed)$/);
      expect(ended.NRestarts).toBe("0");

      const doctor = await user.run("doctor");
      expect(doctor.stdout).toContain(repo.cwd);
      expect(doctor.code).toBe(1);
      await user.ok("setup");
      expect(await user.units()).toEqual([DAEMON]);
      await user.ok("doctor");
    },
  );

  test.each([
    ["the shell alone has", undefined, "shell config"],
    ["the manager alone has", "manager's config", undefined],
    ["the shell and the manager each have", "manager's config", "shell config"],
  ])("the unit is found and runs when %s an XDG_CONFIG_HOME", async (_, ofManager, ofShell) => {
    const variable = (home, folder) => (folder ? { XDG_CONFIG_HOME: `${home}/${folder}` } : {});
    const [user, server] = [await systemdUser((home) => variable(home, ofManager)), await startNtfy()];
    const shell = user.with({ env: variable(user.home, ofShell) });
    await setUp(shell, server.url);
    await daemonHears(user, server, "found");
    expect(await user.show(DAEMON)).toMatchObject({
      FragmentPath: user.path(`${ofManager ?? ".config"}/systemd/user/${DAEMON}`),
      UnitFileState: "enabled",
    });
    await shell.ok("doctor");
    await shell.ok("uninstall", "--yes");
    expect(await user.units()).toEqual([]);
  });

  test("the daemon outlasts an upgrade that moves a link and removes the old version's folder", async () => {
    const [user, server] = [await systemdUser(), await startNtfy()];
    const upgradeTo = (version) => {
      user.install(`versions/${version}/ntfy-bus`);
      symlinkSync(user.path(`versions/${version}/ntfy-bus`), user.path(`${PROGRAM}.new`));
      renameSync(user.path(`${PROGRAM}.new`), user.path(PROGRAM));
    };
    upgradeTo("1.0");
    await setUp(user, server.url);
    await daemonHears(user, server, "before the upgrade");

    upgradeTo("1.1");
    rmSync(user.path("versions/1.0"), { recursive: true });
    await daemonHears(user, server, "after the upgrade");
    await user.systemctl("restart", DAEMON);
    await daemonHears(user, server, "after a restart");
    expect(readlinkSync(`/proc/${(await user.show(DAEMON)).MainPID}/exe`)).toBe(user.path("versions/1.1/ntfy-bus"));
  });
}
