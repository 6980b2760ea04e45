import { onCleanup, until } from "./scratch.ts";

/** Starts a process with exactly this environment. It is killed when the test ends. */
export function launch(command, { env, cwd, stdin } = {}) {
  const input = typeof stdin === "string" && stdin !== "pipe" ? Buffer.from(stdin) : stdin;
  const child = Bun.spawn(command, { env: env ?? {}, cwd, stdin: input ?? "ignore", stdout: "pipe", stderr: "pipe" });
  const chunks = { stdout: [], stderr: [] };
  const collected = Object.keys(chunks).map(async (name) => {
    for await (const chunk of child[name]) chunks[name].push(chunk);
  });
  onCleanup(() => {
    child.kill("SIGKILL");
    return child.exited;
  });
  const running = {
    pid: child.pid,
    stdin: child.stdin,
    get bytes() {
      return Buffer.concat(chunks.stdout);
    },
    get stdout() {
      return running.bytes.toString();
    },
    get stderr() {
      return Buffer.concat(chunks.stderr).toString();
    },
    get lines() {
      return running.stdout.split("\n").slice(0, -1);
    },
    get json() {
      return running.lines.map((line) => JSON.parse(line));
    },
    /** Null while it runs, or if a signal ended it. */
    get code() {
      return child.exitCode;
    },
    get isRunning() {
      return child.exitCode === null && child.signalCode === null;
    },
    async exit() {
      await Promise.all([child.exited, ...collected]);
      return running;
    },
    kill(signal = "SIGTERM") {
      child.kill(signal);
      return child.exited;
    },
    /** Waits until stdout or stderr has this text. */
    prints(text, timeout) {
      const describe = () => `${JSON.stringify(text)} in:\n${running.stdout}${running.stderr}`;
      return until(describe, () => running.stdout.includes(text) || running.stderr.includes(text), timeout);
    },
  };
  return running;
}
