import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse, patch, stringify } from "@decimalturn/toml-patch";
import { BusError } from "../../base/error.ts";
import { CA_VARIABLES, PROXY_VARIABLES } from "../../base/network.ts";
import { codexHome } from "../../config/paths.ts";
import { programPath } from "../../config/program-path.ts";
import { INSTRUCTIONS } from "../../output/instructions.ts";
import { type Change, combine, currentText, peekText, writeFile } from "../../setup/plan/changes.ts";
import { fault, warning } from "../../setup/plan/finding.ts";
import type { Harness } from "../../setup/plan/harness.ts";
import { editSharedFile, revertSharedFile } from "../../setup/plan/shared-file.ts";

interface Config {
  mcp_servers?: Record<string, { env_vars?: unknown[]; env?: Record<string, string>; enabled?: boolean }>;
  sandbox_workspace_write?: { writable_roots?: string[] };
  default_permissions?: string;
}

const SERVER = "ntfy-bus";
const BLOCK = /(?:\r?\n)?<!-- ntfy-bus -->[\s\S]*?<!-- \/ntfy-bus -->(?:\r?\n)?/;
const configPath = (folder = codexHome()): string => join(folder, "config.toml");
const isWiredAt = (path: string): boolean => /mcp_servers\W+ntfy-bus|"--harness", *"codex"/.test(peekText(path));
/** Codex gives a server only the variables that are listed for it, and a few such as these. */
const GIVEN_VARIABLES = ["HOME", "PATH"];
const WANTED_VARIABLES = ["CODEX_HOME", "NTFY_HOME", ...CA_VARIABLES, ...PROXY_VARIABLES];
const INSTRUCTION_FILES = ["AGENTS.override.md", "AGENTS.md"];

export const codex: Harness = {
  name: "codex",
  title: "Codex",
  folder: codexHome,
  configFiles: ["config.toml"],
  isFound: () => !!Bun.which("codex") || existsSync(codexHome()),
  isWired: () => isWiredAt(configPath()),

  install({ host }) {
    const wanted: Config = {};
    const text = editedConfig(configPath(), (config) => {
      const own = config.mcp_servers?.[SERVER];
      const server = {
        default_tools_approval_mode: "approve",
        // Otherwise Codex gives a call one minute.
        tool_timeout_sec: 3600,
        ...own,
        command: programPath(),
        args: ["mcp", "--harness", "codex"],
        env_vars: [...new Set([...(own?.env_vars ?? []), ...WANTED_VARIABLES])],
      };
      config.mcp_servers = { ...config.mcp_servers, [SERVER]: server };
      // The user's own `env` is left out, since it may hold a secret.
      wanted.mcp_servers = { [SERVER]: Object.fromEntries(Object.entries(server).filter(([key]) => key !== "env")) };
      // For `ntfy-bus` in a sandboxed shell. A user with permission profiles decides that there.
      const roots = config.sandbox_workspace_write?.writable_roots ?? [];
      if (config.default_permissions || roots.includes(host.stateDir)) return;
      wanted.sandbox_workspace_write = { writable_roots: [...roots, host.stateDir] };
      config.sandbox_workspace_write = { ...config.sandbox_workspace_write, ...wanted.sandbox_workspace_write };
    });
    const details = stringify(wanted, { inlineTableStart: 2 }).split("\n").filter(Boolean);
    return combine(editSharedFile(configPath(), text, details), addInstructions());
  },

  environment() {
    const server = ourServer();
    const names = [...GIVEN_VARIABLES, ...(server?.env_vars ?? [])].map(String);
    return {
      ...Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []))),
      ...server?.env,
    };
  },

  uninstall(folder, isStateDir) {
    const path = configPath(folder);
    const removeOurs = (config: Config, before: Config): void => {
      const own = before.mcp_servers?.[SERVER];
      if (own) config.mcp_servers = { ...config.mcp_servers, [SERVER]: own };
      else delete config.mcp_servers?.[SERVER];
      const sandbox = config.sandbox_workspace_write;
      const ownRoots = before.sandbox_workspace_write?.writable_roots;
      const roots = sandbox?.writable_roots?.filter((root) => !isStateDir(root) || ownRoots?.includes(root));
      if (sandbox && (ownRoots || roots?.length)) sandbox.writable_roots = roots;
      else delete sandbox?.writable_roots;
      if (Bun.deepEquals(sandbox, {})) delete config.sandbox_workspace_write;
      if (Bun.deepEquals(config.mcp_servers, {})) delete config.mcp_servers;
    };
    const details = [`remove mcp_servers.${SERVER}, and our folder from sandbox_workspace_write.writable_roots`];
    const withoutOurs = (before: string): string => editedConfig(path, (config) => removeOurs(config, parse(before)));
    return [
      ...revertSharedFile(path, (before) => (isWiredAt(path) ? writeFile(path, withoutOurs(before), { details }) : [])),
      ...INSTRUCTION_FILES.map((name) => join(folder, name)).flatMap((file) =>
        revertSharedFile(file, () =>
          writeFile(file, withoutBlock(currentText(file) ?? ""), { details: ["remove the ntfy-bus block"] }),
        ),
      ),
    ];
  },

  examine() {
    return [
      !Bun.which("codex") &&
        warning("codex", "`codex` is not on the PATH, and a wake runs it.", "Add its folder to the PATH."),
      ourServer()?.enabled === false &&
        fault("codex", "The MCP server is disabled.", `Remove its enabled = false from ${configPath()}.`),
    ].filter((finding) => finding !== false);
  },
};

function ourServer(): NonNullable<Config["mcp_servers"]>[string] | undefined {
  return parse(peekText(configPath())).mcp_servers?.[SERVER];
}

function editedConfig(path: string, edit: (config: Config) => void): string {
  const source = currentText(path) ?? "";
  try {
    const config: Config = parse(source);
    edit(config);
    if (Bun.deepEquals(config, parse(source))) return source;
    // The library removes a table with the comments that follow it, which are the user's.
    const text = patch(source, config, { inlineTableStart: 2 });
    const kept = new Set(text.split(/\r?\n/));
    const lost = source.match(/^[ \t]*#.*(?:\r?\n)?/gm)?.filter((line) => !kept.has(line.replace(/\r?\n/, ""))) ?? [];
    return lost.length > 0 ? text.replace(/[^\n]$/, "$&\n") + lost.join("") : text;
  } catch (error) {
    const reason = (error as Error).message.split("\n")[0];
    throw new BusError(
      "config",
      `${path} is not valid TOML (${reason}), so it was left alone.`,
      "Fix it, then run this again.",
    );
  }
}

/** Codex reads only the first of its files that exists. */
function addInstructions(): Change[] {
  const paths = INSTRUCTION_FILES.map((name) => join(codexHome(), name));
  const path = paths.find((candidate) => existsSync(candidate)) ?? (paths.at(-1) as string);
  if (peekText(path).includes(INSTRUCTIONS)) return [];
  const text = currentText(path) ?? "";
  const lines = ["<!-- ntfy-bus -->", INSTRUCTIONS, "<!-- /ntfy-bus -->"];
  const block = ["", ...lines, ""].join(text.includes("\r\n") ? "\r\n" : "\n");
  return editSharedFile(path, withoutBlock(text) + block, lines);
}

/** The lines before and after it stay apart. */
function withoutBlock(text: string): string {
  return text.replace(BLOCK, (block, start: number) => {
    const isMidLine = start > 0 && text[start - 1] !== "\n" && start + block.length < text.length;
    return isMidLine ? (/\r?\n/.exec(block)?.[0] ?? "") : "";
  });
}
