import { OPENCODE } from "./clients.ts";
import { assertIsolated } from "./isolation.ts";
import { startModel } from "./model.ts";
import { endProcessesLater, openTerminal } from "./terminal.ts";

const OFFLINE = {
  OPENCODE_DISABLE_AUTOUPDATE: "1",
  OPENCODE_DISABLE_MODELS_FETCH: "1",
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
  npm_config_offline: "true",
};

/** Gives the agent an OpenCode that runs on a mock model, with a second agent and model to choose. */
export function withOpenCode(agent, policy) {
  assertIsolated();
  endProcessesLater(agent);
  const model = startModel(policy);
  const options = { baseURL: `${model.url}/v1`, apiKey: "dummy" };
  agent.write(".config/opencode/opencode.json", {
    autoupdate: false,
    share: "disabled",
    enabled_providers: ["mock"],
    model: "mock/usual",
    provider: {
      mock: { npm: "@ai-sdk/anthropic", options, models: { usual: { name: "usual" }, chosen: { name: "chosen" } } },
    },
    agent: { careful: { mode: "primary", prompt: "You are the careful agent." } },
  });
  const place = agent.with({ env: OFFLINE });
  return {
    model,
    place,
    async open(...args) {
      const terminal = openTerminal([OPENCODE, ...args], place);
      model.screen = terminal.screen;
      await terminal.shows("Ask anything", 60_000);
      return terminal;
    },
  };
}
