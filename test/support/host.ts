import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative as relativePath } from "node:path";
import { binary } from "./binary.ts";
import { launch } from "./process.ts";
import { scratchDir, until } from "./scratch.ts";

export const CONFIG = ".claude/ntfy-bus.config.json";

/** Stand-ins that fail, so that no test reaches this machine's own service manager or crontab. */
const NO_SERVICES = join(import.meta.dir, "no-services");

/** A place to run the binary: a throwaway HOME, a working directory, and an environment built from nothing. */
export class Agent {
  constructor(home, cwd = home, env = {}) {
    this.home = home;
    this.cwd = cwd;
    this.env = { HOME: home, PATH: `${NO_SERVICES}:/usr/bin:/bin`, ...env };
  }

  /** The same HOME, with another folder or more variables. */
  with({ cwd = this.cwd, env = {} }) {
    return new Agent(this.home, cwd, { ...this.env, ...env });
  }

  start(args, { stdin, program = binary() } = {}) {
    return launch([program, ...args], { env: this.env, cwd: this.cwd, stdin });
  }

  run(...args) {
    return this.start(args).exit();
  }

  pipe(stdin, ...args) {
    return this.start(args, { stdin: Buffer.from(stdin) }).exit();
  }

  /** Runs a shell script, in which `ntfy-bus` is the binary under test. */
  shell(script, ...args) {
    const prelude = 'ntfy-bus() { "$NTFY_BUS_UNDER_TEST" "$@"; }\n';
    const env = { ...this.env, NTFY_BUS_UNDER_TEST: binary() };
    return launch(["bash", "-c", prelude + script, "bash", ...args], { env, cwd: this.cwd }).exit();
  }

  /** Runs a command that must succeed. */
  async ok(...args) {
    const result = await this.run(...args);
    if (result.code !== 0)
      throw new Error(`${args.join(" ")} exited ${result.code}:\n${result.stdout}${result.stderr}`);
    return result;
  }

  async json(...args) {
    return (await this.ok(...args, "--json")).json;
  }

  /** Gives the message's id. */
  async send(to, subject, body, ...flags) {
    return (await this.json("send", to, subject, body, ...flags))[0].id;
  }

  async status() {
    return (await this.json("status"))[0];
  }

  /** Starts a long-running command, and waits until the host has a healthy capture and, for a waker, lists it. */
  async listen(...args) {
    const running = this.start(args);
    await until(
      () => `${args[0]} to be listening: ${running.stderr}`,
      async () => {
        if (!running.isRunning) return true;
        const { capture, wakers } = await this.status();
        const isListed = !["wait", "follow"].includes(args[0]) || wakers.some(({ pid }) => pid === running.pid);
        return isListed && ["live", "polling"].includes(capture.state);
      },
    );
    if (args[0] === "watch") await running.prints("Watching");
    return running;
  }

  path(relative) {
    return join(this.home, relative);
  }

  write(relative, content, mode) {
    mkdirSync(dirname(this.path(relative)), { recursive: true });
    writeFileSync(this.path(relative), typeof content === "string" ? content : JSON.stringify(content, null, 2), {
      mode,
    });
  }

  read(relative) {
    return readFileSync(this.path(relative), "utf8");
  }

  has(relative) {
    return existsSync(this.path(relative));
  }

  /** Merges keys into the config of the host, or of a repo, one level deep. */
  configure(changes, root = this.home) {
    const path = join(relativePath(this.home, root), CONFIG);
    const config = JSON.parse(this.read(path));
    for (const [key, value] of Object.entries(changes)) {
      config[key] = value?.constructor === Object ? { ...config[key], ...value } : value;
    }
    this.write(path, config);
  }

  async git(...args) {
    const env = { ...this.env, GIT_AUTHOR_NAME: "test", GIT_COMMITTER_NAME: "test", EMAIL: "test@example.com" };
    const result = await launch(["git", ...args], { env, cwd: this.cwd }).exit();
    if (result.code !== 0) throw new Error(result.stderr);
    return result;
  }

  /** A new git repo in this HOME. With a name, it is set up as that agent. */
  async repo(folder, name) {
    mkdirSync(this.path(folder), { recursive: true });
    const repo = this.with({ cwd: this.path(folder) });
    await repo.git("init", "-q");
    if (name) await repo.ok("setup", "--repo", "--agent", name);
    return repo;
  }
}

/** An empty HOME. Its path has a space in it, so that every test checks quoting. */
export function emptyHome() {
  const home = join(scratchDir("home"), "my home");
  mkdirSync(home);
  return new Agent(home);
}

/** A host that has been set up: on a server from `startNtfy` (or anything with a `url`), or on the local bus. */
export async function host(name, server, config) {
  const agent = emptyHome();
  if (server?.token) agent.write(".claude/.env", `NTFY_TOKEN=${server.token}\n`, 0o600);
  await agent.ok("setup", "--agent", name, "--endpoint", server?.url ?? "local", "--no-service");
  if (config) agent.configure(config);
  return agent;
}

/** Alice and Bob as two repos of one HOME, on the local bus. */
export async function localPair() {
  const home = await host("Host");
  return { home, alice: await home.repo("alice", "Alice"), bob: await home.repo("bob", "Bob") };
}
