import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { claudeHome, privatePath } from "../../config/paths.ts";
import { type Plan, setAside, writeFile, writeLink } from "../../host/changes.ts";
import type { Harness } from "../../host/harness.ts";
import { JsonFile } from "../../host/json-file.ts";
import { shellWord } from "../../output/quote.ts";
import { PLUGIN_FILES } from "./plugin-files.ts";

/** Mail only. Whatever changes the config or the machine stays behind a prompt. */
const MAIL_COMMANDS = ["send", "inbox", "read", "sent", "wait", "status"];
const ALLOW_RULES = MAIL_COMMANDS.map((command) => `Bash(ntfy-bus ${command} *)`);
const OUR_STATUSLINE = /ntfy-bus[^/]* hook statusline$/;

const pluginDir = (): string => join(claudeHome(), "skills", "ntfy-bus");
const openSettings = (): JsonFile => new JsonFile(join(claudeHome(), "settings.json"));

export const claude: Harness = {
  name: "claude",
  title: "Claude Code",
  isFound: () =>
    !!Bun.which("claude") || ["settings.json", "projects", "skills", "../.claude.json"].some(isInClaudeHome),

  install(host): Plan {
    const settings = openSettings();
    const remarks: string[] = [];
    for (const rule of ALLOW_RULES) settings.append(["permissions", "allow"], rule);
    // A sandboxed command has no way to the server. It writes to the store, and the capture outside does the rest.
    settings.append(["sandbox", "filesystem", "allowWrite"], host.stateDir);
    const command = `${shellWord(process.execPath)} hook statusline`;
    const current = String(settings.get("statusLine", "command"));
    if (!settings.get("statusLine")) settings.set(["statusLine"], { type: "command", command, refreshInterval: 5 });
    else if (OUR_STATUSLINE.test(current)) settings.set(["statusLine", "command"], command);
    else remarks.push("Your statusline is kept. To show the bus in it, add the output of `ntfy-bus statusline`.");
    // The launcher of a plugin from a clone or a marketplace finds the binary by this link.
    const pointer = writeLink(privatePath("ntfy-bus"), process.execPath);
    return { changes: [...pointer, ...pluginChanges(settings), ...settings.changes()], remarks };
  },
};

function isInClaudeHome(name: string): boolean {
  return existsSync(join(claudeHome(), name));
}

/** A link to a clone of ours and a marketplace install are the user's own, and are left as they are. */
function pluginChanges(settings: JsonFile): Plan["changes"] {
  const dir = pluginDir();
  const stats = lstatSync(dir, { throwIfNoEntry: false });
  const isOurs = existsSync(join(dir, "monitors", "monitors.json"));
  if (isOurs ? stats?.isSymbolicLink() : !stats && settings.get("enabledPlugins", "ntfy-bus@ntfy-bus")) return [];
  const isInTheWay = stats && !isOurs;
  const options = { isFresh: isInTheWay };
  return [
    ...(isInTheWay ? [setAside(dir)] : []),
    ...Object.entries(PLUGIN_FILES).flatMap(([name, text]) => writeFile(join(dir, name), text, options)),
    ...writeLink(join(dir, "bin", "ntfy-bus"), process.execPath),
  ];
}
