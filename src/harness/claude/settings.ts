import { readOptional } from "../../base/files.ts";
import type { Host } from "../../config/identity.ts";
import { expandPath } from "../../config/paths.ts";
import { programPath } from "../../config/program-path.ts";
import { shellWord } from "../../output/quote.ts";
import type { Change } from "../../setup/plan/changes.ts";
import type { JsonFile } from "../../setup/plan/json-file.ts";

/** Mail only. Whatever changes the config or the machine stays behind a prompt. */
const MAIL_COMMANDS = ["send", "inbox", "read", "ask", "reply", "thread", "search", "who", "sent", "wait", "status"];
const ALLOW_RULES = MAIL_COMMANDS.map((command) => `Bash(ntfy-bus ${command} *)`);
const ALLOW = ["permissions", "allow"];
/** A sandboxed command has no way to the server. It writes to the store, and the capture outside does the rest. */
const SANDBOX_WRITES = ["sandbox", "filesystem", "allowWrite"];
const OUR_STATUSLINE = /^(?:[^\s']*ntfy-bus[^\s/]*|'.*ntfy-bus[^/]*') hook statusline$/;
const BASH_STATUSLINE = /^(?:bash )?"?[^;|&()]*bus-segment\.sh"?$/;
const BASH_HOOK = /arm-bus-waker\.sh|BridgeBodyGuard\.hook\.ts/;

const statuslineOf = (settings: JsonFile): string => String(settings.get("statusLine", "command"));

/** Gives remarks for the user. */
export function addOurSettings(settings: JsonFile, host: Host): string[] {
  for (const rule of ALLOW_RULES) settings.append(ALLOW, rule);
  settings.append(SANDBOX_WRITES, host.stateDir);
  const command = `${shellWord(programPath())} hook statusline`;
  const current = statuslineOf(settings);
  if (!settings.get("statusLine") || BASH_STATUSLINE.test(current)) {
    settings.set(["statusLine"], { type: "command", command, refreshInterval: 5 });
  } else if (current === command || OUR_STATUSLINE.test(current)) settings.set(["statusLine", "command"], command);
  else {
    const script = statuslineScript(settings);
    const how = script ? `In ${script}, replace bus-segment.sh by` : "To show the bus in it, add the output of";
    return [`Your statusline is kept. ${how} \`ntfy-bus statusline\`.`];
  }
  return [];
}

export function removeOurSettings(
  settings: JsonFile,
  isStateDir: (path: unknown) => boolean,
  before: string,
): Change[] {
  const isNew = (entry: unknown): boolean => !before.includes(JSON.stringify(entry));
  settings.removeItems(ALLOW, (rule) => ALLOW_RULES.includes(String(rule)) && isNew(rule));
  settings.removeItems(SANDBOX_WRITES, (path) => isStateDir(path) && isNew(path));
  if (OUR_STATUSLINE.test(statuslineOf(settings)) && isNew(statuslineOf(settings)))
    settings.set(["statusLine"], undefined);
  return settings.changes();
}

export function mentionsBashVersion(settings: string): boolean {
  return BASH_HOOK.test(settings) || settings.includes('"ntfy-bus@');
}

/** The bash version's hooks and plugin would wake and warn a second time. */
export function removeBashSettings(settings: JsonFile): void {
  const isOld = (hook: unknown): boolean => BASH_HOOK.test(JSON.stringify(hook));
  for (const event of Object.keys(settings.get("hooks") ?? {})) {
    settings.removeItems(
      ["hooks", event],
      (group) => isOld(group) && !!(group as { hooks?: unknown[] }).hooks?.every(isOld),
    );
    for (const index of Object.keys(settings.get("hooks", event) ?? [])) {
      settings.removeItems(["hooks", event, Number(index), "hooks"], isOld);
    }
  }
  for (const plugin of Object.keys(settings.get("enabledPlugins") ?? {})) {
    if (/^ntfy-bus@(?!ntfy-bus$|skills-dir$)/.test(plugin)) settings.set(["enabledPlugins", plugin], false);
  }
}

/** The user's own statusline, or the script that it runs, if that still calls the bash version's segment. */
export function statuslineScript(settings: JsonFile): string | undefined {
  const command = statuslineOf(settings);
  if (command.includes("bus-segment.sh")) return settings.path;
  const paths = command.split(/[\s"']+/).map((word) => expandPath(word.replace(/^\$\{?HOME\}?/, "~")));
  return paths.find((path) => readOptional(path).includes("bus-segment.sh"));
}
