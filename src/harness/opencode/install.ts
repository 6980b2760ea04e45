import { join, resolve } from "node:path";
import { exists } from "../../base/files.ts";
import { xdgConfigHome } from "../../config/paths.ts";
import { programPath } from "../../config/program-path.ts";
import { FIXED_NOTICE, INSTRUCTIONS } from "../../output/instructions.ts";
import { combine } from "../../setup/plan/changes.ts";
import { fault } from "../../setup/plan/finding.ts";
import type { Harness } from "../../setup/plan/harness.ts";
import { JsonFile } from "../../setup/plan/json-file.ts";
import { placeFile, removePlacedFile, revertSharedFile } from "../../setup/plan/shared-file.ts";
import plugin from "./plugin.js.txt" with { type: "text" };

const SERVER = ["mcp", "ntfy-bus"];
const CONFIG_FILES = ["opencode.jsonc", "opencode.json"];
const PLUGIN_MARK = "Written by ntfy-bus setup.";
const INSTRUCTIONS_MARK = "The ntfy-bus tools message";
const home = (): string => resolve(process.env.OPENCODE_CONFIG_DIR || join(xdgConfigHome(), "opencode"));
const pluginPath = (folder = home()): string => join(folder, "plugins", "ntfy-bus.js");
const instructionsPath = (folder = home()): string => join(folder, "ntfy-bus.md");
const configPaths = (folder = home()): string[] => CONFIG_FILES.map((name) => join(folder, name));
const configPath = (): string => configPaths().find(exists) ?? join(home(), "opencode.json");

export const opencode: Harness = {
  name: "opencode",
  title: "OpenCode",
  folder: home,
  configFiles: CONFIG_FILES,
  isFound: () => !!Bun.which("opencode") || exists(home()),
  isWired: () => exists(pluginPath()),

  install() {
    const config = new JsonFile(configPath(), true);
    config.set([...SERVER, "type"], "local");
    config.set([...SERVER, "command"], [programPath(), "mcp", "--harness", "opencode"]);
    config.append(["instructions"], instructionsPath());
    const settings = JSON.stringify({ binary: programPath(), notice: FIXED_NOTICE });
    return combine(
      placeFile(
        pluginPath(),
        plugin.replace("SETTINGS", () => settings),
        PLUGIN_MARK,
      ),
      placeFile(instructionsPath(), `${INSTRUCTIONS}\n`, INSTRUCTIONS_MARK),
      config.sharedChanges(),
    );
  },

  uninstall(folder) {
    const own = [
      ...removePlacedFile(pluginPath(folder), PLUGIN_MARK),
      ...removePlacedFile(instructionsPath(folder), INSTRUCTIONS_MARK),
    ];
    const reverted = configPaths(folder).flatMap((path) =>
      revertSharedFile(path, (before) => {
        const config = new JsonFile(path, true);
        const theirs = (Bun.JSONC.parse(before || "{}") as { mcp?: Record<string, unknown> }).mcp?.["ntfy-bus"];
        if (theirs) config.set(SERVER, theirs);
        else if (String(config.get(...SERVER, "command")).endsWith("--harness,opencode")) config.removeKey(SERVER);
        config.removeItems(["instructions"], (entry) => entry === instructionsPath(folder));
        return config.changes();
      }),
    );
    return [...reverted, ...own];
  },

  examine() {
    if (new JsonFile(configPath(), true).get(...SERVER, "enabled") !== false) return [];
    return [fault("opencode", "The MCP server is disabled.", `Remove its "enabled": false from ${configPath()}.`)];
  },
};
