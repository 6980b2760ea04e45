import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onCleanup, scratchDir, until } from "../../support/scratch.ts";

/** Runs a program in a tmux of its own, with exactly this environment. */
export function openTerminal(command, { env, cwd, columns = 170, rows = 60 }) {
  const socket = join(scratchDir("tmux"), "socket");
  const tmux = (...args) =>
    Bun.spawnSync(["tmux", "-u", "-f", "/dev/null", "-S", socket, ...args], {
      env: { PATH: "/usr/bin:/bin" },
    }).stdout.toString();
  const variables = Object.entries({ TERM: "xterm-256color", LANG: "C.UTF-8", SHELL: "/bin/bash", ...env });
  const size = ["-x", String(columns), "-y", String(rows)];
  const program = ["env", "-i", ...variables.map((pair) => pair.join("=")), ...command];
  tmux("new-session", "-d", ...size, "-c", cwd, ...program, ";", "set", "remain-on-exit", "on");
  const terminal = {
    pid: Number(tmux("display", "-p", "#{pane_pid}")),
    tmux,
    screen: () => tmux("capture-pane", "-p", "-J"),
    shows: (text, timeout = 30_000) =>
      until(
        () => `"${text}" on the screen:\n${terminal.screen()}`,
        () => terminal.screen().includes(text),
        timeout,
      ),
    press: (key) => tmux("send-keys", key),
    async type(text) {
      tmux("send-keys", "-l", text);
      await terminal.shows(text);
      terminal.press("Enter");
    },
  };
  onCleanup(() => tmux("kill-server"));
  return terminal;
}

/** The live processes that were started with this HOME. */
export function processesOf({ home }) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      if (!readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(`HOME=${home}`)) return [];
      return [{ pid: Number(pid), command: readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ") }];
    } catch {
      return [];
    }
  });
}

export function leavesNothing(agent) {
  return until(
    () => `these to end: ${JSON.stringify(processesOf(agent))}`,
    () => processesOf(agent).length === 0,
  );
}

/** When the test ends, ends what a client in this HOME has started, so that its folder can be removed. */
export function endProcessesLater(agent) {
  onCleanup(() =>
    until("the client's processes to end", () => {
      const left = processesOf(agent);
      for (const { pid } of left) Bun.spawnSync(["bash", "-c", `kill -9 ${pid}`]);
      return left.length === 0;
    }),
  );
}
