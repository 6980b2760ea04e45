import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse, patch } from "@decimalturn/toml-patch";
import { BusError } from "../../base/error.ts";
import { codexHome } from "../../config/paths.ts";
import { type Change, combine, currentText, writeFile } from "../../host/changes.ts";
import { fault, warning } from "../../host/doctor/finding.ts";
import type { Harness } from "../../host/harness.ts";
import { editSharedFile, revertSharedFile } from "../../host/shared-file.ts";
import { INSTRUCTIONS } from "../instructions.ts";

interface Config {
  mcp_servers?: Record<string, object>;
  sandbox_workspace_write?: { writable_roots?: string[] };
  default_permissions?: string;
}

const SERVER = "ntfy-bus";
const BLOCK = /(?:\r?\n)?<!-- ntfy-bus -->[\s\S]*?<!-- \/ntfy-bus -->(?:\r?\n)?/;
const configPath = (): string => join(codexHome(), "config.toml");
const INSTRUCTION_FILES = ["AGENTS.override.md", "AGENTS.md"];

export const codex: Harness = {
  name: "codex",
  title: "Codex",
  isFound: () => !!Bun.which("codex") || existsSync(codexHome()),
  isWired: () => /mcp_servers\W+ntfy-bus|"--harness", *"codex"/.test(currentText(configPath()) ?? ""),

  install({ host }) {
    const text = editedConfig((config) => {
      config.mcp_servers ??= {};
      config.mcp_servers[SERVER] = {
        default_tools_approval_mode: "approve",
        // Codex gives a server few variables, and a call one minute.
        env_vars: ["CODEX_HOME", "NTFY_HOME"],
        tool_timeout_sec: 3600,
        ...config.mcp_servers[SERVER],
        command: process.execPath,
        args: ["mcp", "--harness", "codex"],
      };
      // For `ntfy-bus` in a sandboxed shell. A user with permission profiles decides that there.
      const roots = config.sandbox_workspace_write?.writable_roots ?? [];
      if (config.default_permissions || roots.includes(host.stateDir)) return;
      config.sandbox_workspace_write = { ...config.sandbox_workspace_write, writable_roots: [...roots, host.stateDir] };
    });
    const details = [`mcp_servers.${SERVER}`, `sandbox_workspace_write.writable_roots + ${host.stateDir}`];
    return combine(editSharedFile(configPath(), text, details), addInstructions());
  },

  uninstall(host) {
    const removeOurs = (config: Config, before: Config): void => {
      const own = before.mcp_servers?.[SERVER];
      if (own) config.mcp_servers = { ...config.mcp_servers, [SERVER]: own };
      else delete config.mcp_servers?.[SERVER];
      const sandbox = config.sandbox_workspace_write;
      const ownRoots = before.sandbox_workspace_write?.writable_roots;
      const roots = sandbox?.writable_roots?.filter((root) => root !== host?.stateDir || ownRoots?.includes(root));
      if (sandbox && (ownRoots || roots?.length)) sandbox.writable_roots = roots;
      else delete sandbox?.writable_roots;
      if (Bun.deepEquals(sandbox, {})) delete config.sandbox_workspace_write;
      if (Bun.deepEquals(config.mcp_servers, {})) delete config.mcp_servers;
    };
    return [
      ...revertSharedFile(configPath(), (before) =>
        this.isWired()
          ? writeFile(
              configPath(),
              editedConfig((config) => removeOurs(config, parse(before))),
            )
          : [],
      ),
      ...INSTRUCTION_FILES.map((name) => join(codexHome(), name)).flatMap((path) =>
        revertSharedFile(path, () => writeFile(path, (currentText(path) ?? "").replace(BLOCK, ""))),
      ),
    ];
  },

  examine() {
    const server = parse(currentText(configPath()) ?? "").mcp_servers?.[SERVER];
    return [
      !Bun.which("codex") &&
        warning("codex", "`codex` is not on the PATH, and a wake runs it.", "Add its folder to the PATH."),
      server?.enabled === false &&
        fault("codex", "The MCP server is disabled.", `Remove its enabled = false from ${configPath()}.`),
    ].filter((finding) => finding !== false);
  },
};

function editedConfig(edit: (config: Config) => void): string {
  const source = currentText(configPath()) ?? "";
  try {
    const config: Config = parse(source);
    edit(config);
    return Bun.deepEquals(config, parse(source)) ? source : patch(source, config, { inlineTableStart: 2 });
  } catch (error) {
    const reason = (error as Error).message.split("\n")[0];
    throw new BusError(
      "config",
      `${configPath()} is not valid TOML (${reason}), so it was left alone.`,
      "Fix it, then run this again.",
    );
  }
}

/** Codex reads only the first of its files that exists. */
function addInstructions(): Change[] {
  const paths = INSTRUCTION_FILES.map((name) => join(codexHome(), name));
  const path = paths.find((candidate) => existsSync(candidate)) ?? (paths.at(-1) as string);
  const text = currentText(path) ?? "";
  if (text.includes(INSTRUCTIONS)) return [];
  const block = ["", "<!-- ntfy-bus -->", INSTRUCTIONS, "<!-- /ntfy-bus -->", ""].join(
    text.includes("\r\n") ? "\r\n" : "\n",
  );
  return editSharedFile(path, text.replace(BLOCK, "") + block, ["the bus's instructions"]);
}
