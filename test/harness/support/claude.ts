import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { host } from "../../support/host.ts";
import { until } from "../../support/scratch.ts";
import { CLAUDE } from "./clients.ts";
import { assertIsolated } from "./isolation.ts";
import { startModel } from "./model.ts";
import { endProcessesLater, openTerminal } from "./terminal.ts";

const API_KEY = "dummy-key-for-loopback-mock-0000";
export const NOTICE = "Run `ntfy-bus inbox`.";

export const bash = (command, more) => ({ tool: "Bash", input: { command, description: "bus", ...more } });

/** A model that does what a notice says, and runs what follows "kindly run" in a prompt. */
export function reader(news) {
  const command = /kindly run (.*)/.exec(news)?.[1];
  return command ? bash(command) : news.includes(NOTICE) ? bash("ntfy-bus inbox") : undefined;
}

/** A host with Claude Code wired, in a project folder. */
export async function claudeHost(name, server, config) {
  const agent = await host(name, server, config);
  await agent.ok("setup", "--harness", "claude");
  return agent.repo("project");
}

/** The agent, with what Claude Code needs to start on this model with no questions. */
export function withClaude(agent, model) {
  assertIsolated();
  endProcessesLater(agent);
  const path = join(agent.env.CLAUDE_CONFIG_DIR ?? agent.home, ".claude.json");
  const state = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
  const projects = { ...state.projects, [agent.cwd]: { hasTrustDialogAccepted: true } };
  const customApiKeyResponses = { approved: [API_KEY.slice(-20)], rejected: [] };
  writeFileSync(
    path,
    JSON.stringify({ ...state, hasCompletedOnboarding: true, theme: "dark", customApiKeyResponses, projects }),
  );
  const env = {
    ANTHROPIC_API_KEY: API_KEY,
    ANTHROPIC_BASE_URL: model.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    DISABLE_AUTOUPDATER: "1",
  };
  return agent.with({ env });
}

/** Opens Claude Code, and waits until the session has a waker in the role given. */
export async function openClaude(agent, { policy = reader, role = "follow", prefix = [], modelHost } = {}) {
  const model = startModel(policy, modelHost);
  const terminal = openTerminal([...prefix, CLAUDE, "--permission-mode", "default"], withClaude(agent, model));
  model.screen = terminal.screen;
  const session = agent.with({ env: { CLAUDE_PID: String(terminal.pid) } });
  const claude = {
    ...terminal,
    model,
    session,
    /** Waits until the session can be woken in this way. */
    isArmed: (wanted = role) =>
      until(
        () => `a ${wanted} waker:\n${terminal.screen()}`,
        async () => {
          const { wakers, capture } = await agent.status();
          return (
            capture.state === "live" &&
            wakers.some((waker) => waker.role === wanted && waker.session === `claude-${terminal.pid}`)
          );
        },
        40_000,
      ),
  };
  await terminal.shows("❯");
  if (role) await claude.isArmed();
  return claude;
}
