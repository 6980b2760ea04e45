import { dirname } from "node:path";
import { CODEX } from "./clients.ts";
import { assertIsolated } from "./isolation.ts";
import { startModel } from "./model.ts";
import { endProcessesLater, openTerminal } from "./terminal.ts";

export const CODEX_CONFIG = ".codex/config.toml";

/** Gives the agent a Codex that runs on a mock model with no login. `setup` comes after this. */
export function withCodex(agent, policy) {
  assertIsolated();
  endProcessesLater(agent);
  const model = startModel(policy);
  agent.write(
    CODEX_CONFIG,
    `model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
apps = false
[model_providers.mock]
name = "mock"
base_url = "${model.url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
[projects."${agent.cwd}"]
trust_level = "trusted"
`,
  );
  const place = agent.with({ env: { MOCK_KEY: "dummy", PATH: `${agent.env.PATH}:${dirname(CODEX)}` } });
  return {
    model,
    place,
    async open() {
      const terminal = openTerminal([CODEX], place);
      model.screen = terminal.screen;
      await terminal.shows("mock-model");
      // Codex takes an Enter that follows fast typing for part of a paste.
      const type = async (text) => {
        terminal.tmux("set-buffer", text, ";", "paste-buffer", "-p");
        await terminal.shows(text);
        terminal.press("Enter");
      };
      return { ...terminal, type };
    },
  };
}
