import { existsSync } from "node:fs";
import { xdgConfigPath } from "../../config/paths.ts";
import { combine, remove, writeFile } from "../../host/changes.ts";
import { fault } from "../../host/doctor/finding.ts";
import type { Harness } from "../../host/harness.ts";
import { JsonFile } from "../../host/json-file.ts";
import { revertSharedFile } from "../../host/shared-file.ts";
import { FIXED_NOTICE, INSTRUCTIONS } from "../instructions.ts";
import plugin from "./plugin.js.txt" with { type: "text" };

const SERVER = ["mcp", "ntfy-bus"];
const inFolder = (...parts: string[]): string => xdgConfigPath("opencode", ...parts);
const pluginPath = (): string => inFolder("plugins", "ntfy-bus.js");
const instructionsPath = (): string => inFolder("ntfy-bus.md");
const configPath = (): string => inFolder(existsSync(inFolder("opencode.jsonc")) ? "opencode.jsonc" : "opencode.json");

export const opencode: Harness = {
  name: "opencode",
  title: "OpenCode",
  isFound: () => !!Bun.which("opencode") || existsSync(inFolder()),
  isWired: () => existsSync(pluginPath()) || existsSync(instructionsPath()),

  install() {
    const config = new JsonFile(configPath(), true);
    config.set([...SERVER, "type"], "local");
    config.set([...SERVER, "command"], [process.execPath, "mcp", "--harness", "opencode"]);
    config.append(["instructions"], instructionsPath());
    const settings = JSON.stringify({ binary: process.execPath, notice: FIXED_NOTICE });
    return combine(
      writeFile(
        pluginPath(),
        plugin.replace("SETTINGS", () => settings),
      ),
      writeFile(instructionsPath(), `${INSTRUCTIONS}\n`),
      config.sharedChanges(),
    );
  },

  uninstall() {
    if (!this.isWired()) return [];
    const reverted = revertSharedFile(configPath(), (before) => {
      const config = new JsonFile(configPath(), true);
      const own = (Bun.JSONC.parse(before || "{}") as { mcp?: Record<string, unknown> }).mcp?.["ntfy-bus"];
      if (own) config.set(SERVER, own);
      else config.removeKey(SERVER);
      config.removeItems(["instructions"], (path) => path === instructionsPath());
      return config.changes();
    });
    return [...reverted, ...[pluginPath(), instructionsPath()].flatMap(remove)];
  },

  examine() {
    if (new JsonFile(configPath(), true).get(...SERVER, "enabled") !== false) return [];
    return [fault("opencode", "The MCP server is disabled.", `Remove its "enabled": false from ${configPath()}.`)];
  },
};
