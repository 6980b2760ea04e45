import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { binary } from "../../support/binary.ts";
import { Agent, emptyHome } from "../../support/host.ts";
import { launch } from "../../support/process.ts";
import { onCleanup, until } from "../../support/scratch.ts";
import { assertIsolated, SYSTEM_PATH } from "./isolation.ts";

const SYSTEMD = ["/usr/lib/systemd/systemd", "/lib/systemd/systemd"].find((path) => existsSync(path));
const UID = "54321";
const RUNTIME = `/run/user/${UID}`;
export const PROGRAM = ".local/bin/ntfy-bus";

// A private /run hides this machine's own manager and logind. There is no journal, so all units log to one file.
const BOOT = `set -e
mount -t tmpfs -o mode=755 tmpfs /run
mount -t cgroup2 cgroup2 /sys/fs/cgroup
for folder in /home /etc/systemd/user; do [ ! -d $folder ] || mount -t tmpfs tmpfs $folder; done
mkdir -p /run/systemd/system ${RUNTIME}/systemd/user/service.d /sys/fs/cgroup/user
printf '[Service]\\nStandardOutput=append:%s\\n' "$HOME/units.log" >${RUNTIME}/systemd/user/service.d/log.conf
echo "tester:x:${UID}:${UID}::$HOME:/bin/sh" >/run/passwd
mount --bind /run/passwd /etc/passwd
chown -R ${UID}:${UID} ${RUNTIME} /sys/fs/cgroup/user
chmod 700 ${RUNTIME}
echo $$ >/sys/fs/cgroup/user/cgroup.procs
echo booting
exec setpriv --reuid ${UID} --regid ${UID} --clear-groups ${SYSTEMD} --user --log-target=console`;

/** Why this machine cannot run a manager, if it cannot. */
export function systemdObstacle() {
  assertIsolated();
  if (!SYSTEMD) return "systemd is not installed";
  const missing = ["systemctl", "nsenter", "setpriv", "openssl"].filter((tool) => !Bun.which(tool));
  if (missing.length > 0) return `${missing.join(", ")} cannot be found`;
  // The runner makes anyone root in a user namespace, but one that has no second user.
  if (/^\s*0\s+\d+\s+1\s*$/.test(readFileSync("/proc/self/uid_map", "utf8"))) return "it needs root";
  try {
    rmdirSync(makeCgroup());
  } catch (error) {
    return `it needs a cgroup2 group of its own (${error.message})`;
  }
}

function makeCgroup() {
  const mount = /^\S+ (\S+) cgroup2 /m.exec(readFileSync("/proc/self/mounts", "utf8"))?.[1];
  const own = /^0::(.*)/m.exec(readFileSync("/proc/self/cgroup", "utf8"))?.[1];
  if (!mount || !own) throw new Error("cgroup2 is not mounted");
  return mkdtempSync(join(mount, own, "ntfy-bus-test-"));
}

/** Ends what runs in the group and below it, and removes it. False while something is still ending. */
function removeCgroup(group) {
  try {
    const pids = readFileSync(join(group, "cgroup.procs"), "utf8").match(/^[1-9]\d*$/gm) ?? [];
    for (const pid of pids) process.kill(Number(pid), "SIGKILL");
    for (const entry of readdirSync(group, { withFileTypes: true }))
      if (entry.isDirectory()) removeCgroup(join(group, entry.name));
    rmdirSync(group);
  } catch (error) {
    if (!["EBUSY", "ESRCH", "ENOENT", "ENODEV"].includes(error.code)) throw error;
  }
  return !existsSync(group);
}

/** The shell of a user who is not root, and who has a manager. It finds `ntfy-bus` on its PATH. */
class User extends Agent {
  constructor(manager, home, cwd, env) {
    super(home, cwd, env);
    this.manager = manager;
  }

  with({ cwd = this.cwd, env = {} }) {
    return new User(this.manager, this.home, cwd, { ...this.env, ...env });
  }

  start(args, { stdin, program = "ntfy-bus" } = {}) {
    // What the test has written belongs to root.
    handOver(this.home);
    const enter = ["nsenter", "--target", String(this.manager.pid), "--mount", "--setuid", UID, "--setgid", UID];
    return launch([...enter, "env", "-C", this.cwd, program, ...args], { env: this.env, stdin });
  }

  /** Puts a copy of a program in this HOME, since the user may have no way into the checkout. */
  install(relative, from = binary()) {
    mkdirSync(dirname(this.path(relative)), { recursive: true });
    copyFileSync(from, this.path(relative));
  }

  async systemctl(...args) {
    const { code, stdout, stderr } = await this.start(["--user", ...args], { program: "systemctl" }).exit();
    if (code !== 0) throw new Error(`systemctl ${args.join(" ")} exited ${code}:\n${stderr}${this.log()}`);
    return stdout;
  }

  /** What the manager says of a unit. */
  async show(unit) {
    const lines = (await this.systemctl("show", unit)).trim().split("\n");
    return Object.fromEntries(lines.map((line) => line.split(/=(.*)/, 2)));
  }

  /** The names of our unit files, where the manager looks for them. */
  async units() {
    return (await this.systemctl("list-unit-files", "--no-legend")).match(/^ntfy-bus\S*/gm)?.sort() ?? [];
  }

  /** What the manager and the services have said. */
  log() {
    return this.manager.stderr + (this.has("units.log") ? this.read("units.log") : "");
  }
}

function handOver(home) {
  Bun.spawnSync(["chown", "-hR", `${UID}:${UID}`, dirname(home)]);
}

/** An empty HOME with a real `systemd --user`. `variables` gets that HOME, and gives more for the manager alone. */
export async function systemdUser(variables = () => ({})) {
  assertIsolated();
  const { home } = emptyHome();
  handOver(home);
  const group = makeCgroup();
  onCleanup(() => until(`${group} to be removed`, () => removeCgroup(group)));
  // The suite's own namespaces keep it to loopback, and end it with the run.
  const enter = 'chmod 755 "$1" && echo $$ >"$1/cgroup.procs" && exec unshare --cgroup --mount bash -c "$2"';
  const env = { HOME: home, XDG_RUNTIME_DIR: RUNTIME, LANG: "C.UTF-8" };
  const manager = launch(["bash", "-c", enter, "bash", group, BOOT], {
    env: { ...env, PATH: SYSTEM_PATH, ...variables(home) },
  });
  await manager.prints("booting");
  const user = new User(manager, home, home, { ...env, PATH: `${join(home, dirname(PROGRAM))}:/usr/bin:/bin` });
  await until(
    () => `the manager to answer:\n${user.log()}`,
    () => user.systemctl("is-active", "default.target").catch(() => false),
  );
  user.install(PROGRAM);
  return user;
}
