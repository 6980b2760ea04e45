import { join } from "node:path";
import { exists, isLink } from "../../base/files.ts";
import { claudeHome } from "../../config/paths.ts";
import { programPath } from "../../config/program-path.ts";
import {
  type Change,
  combine,
  peekText,
  removeFiles,
  setAside,
  writeFile,
  writeLink,
} from "../../setup/plan/changes.ts";
import { type Finding, fault } from "../../setup/plan/finding.ts";
import type { Harness } from "../../setup/plan/harness.ts";
import { readJournal } from "../../setup/plan/journal.ts";
import { JsonFile } from "../../setup/plan/json-file.ts";
import { revertSharedFile } from "../../setup/plan/shared-file.ts";
import { PLUGIN_FILES } from "./plugin-files.ts";
import {
  addOurSettings,
  mentionsBashVersion,
  removeBashSettings,
  removeOurSettings,
  statuslineScript,
} from "./settings.ts";

const pluginDir = (folder = claudeHome()): string => join(folder, "skills", "ntfy-bus");
const settingsPath = (folder = claudeHome()): string => join(folder, "settings.json");
const hasOurPlugin = (folder?: string): boolean => exists(join(pluginDir(folder), "monitors", "monitors.json"));
const isLinked = (folder?: string): boolean => isLink(pluginDir(folder));

export const claude: Harness = {
  name: "claude",
  title: "Claude Code",
  folder: claudeHome,
  configFiles: ["settings.json"],
  isFound: () =>
    !!Bun.which("claude") ||
    ["settings.json", "projects", "skills", "../.claude.json"].some((name) => exists(join(claudeHome(), name))),
  isWired: () => exists(pluginDir()) || peekText(settingsPath()).includes("ntfy-bus"),

  install({ host, source, root }) {
    const settings = new JsonFile(settingsPath());
    const local = join(root, ".claude", "settings.local.json");
    const repoSettings = source === "repo" && mentionsBashVersion(peekText(local)) ? [new JsonFile(local)] : [];
    for (const file of [settings, ...repoSettings]) removeBashSettings(file);
    const remarks = addOurSettings(settings, host);
    const edits = [settings, ...repoSettings].flatMap((file) => file.sharedChanges());
    return combine(pluginChanges(settings), { changes: edits, remarks });
  },

  uninstall(folder, isStateDir) {
    const repoSettings = Object.keys(readJournal().edits).filter((path) => path.endsWith("/settings.local.json"));
    return [
      ...(hasOurPlugin(folder) && !isLinked(folder) ? removePlugin(pluginDir(folder)) : []),
      ...revertSharedFile(settingsPath(folder), (before) =>
        removeOurSettings(new JsonFile(settingsPath(folder)), isStateDir, before),
      ),
      ...repoSettings.flatMap((path) => revertSharedFile(path, () => [])),
    ];
  },

  examine(): Finding[] {
    const settings = new JsonFile(settingsPath());
    const script = statuslineScript(settings);
    const hooksOff = `${settings.path} has disableAllHooks, so the guard and the fallback wakes are off.`;
    const staleLink =
      isLinked() && hasOurPlugin() && peekText(join(pluginDir(), "SKILL.md")) !== PLUGIN_FILES["SKILL.md"];
    return [
      settings.get("disableAllHooks") === true && fault("claude", hooksOff, "Remove that key."),
      staleLink &&
        fault(
          "claude",
          "The linked skill and the binary differ.",
          "Pull the clone, then run `sh build/install.sh` in it.",
        ),
      script !== undefined &&
        fault("leftovers", `${script} calls bus-segment.sh.`, "Have it call `ntfy-bus statusline` instead."),
    ].filter((finding) => finding !== false);
  },
};

/** A link to a clone of ours and a marketplace install are the user's own, and are left as they are. */
function pluginChanges(settings: JsonFile): Change[] {
  const dir = pluginDir();
  if (hasOurPlugin() && isLinked()) return [];
  const isFresh = !hasOurPlugin() && (isLinked() || exists(dir));
  const clearing = isFresh ? [setAside(dir)] : [];
  if (settings.get("enabledPlugins", "ntfy-bus@ntfy-bus")) return hasOurPlugin() ? removePlugin(dir) : clearing;
  const changes = [
    ...clearing,
    ...Object.entries(PLUGIN_FILES).flatMap(([name, text]) => writeFile(join(dir, name), text, { isFresh })),
    ...writeLink(join(dir, "bin", "ntfy-bus"), programPath(), isFresh),
  ];
  const blocked = changes.find(({ obstacle }) => obstacle);
  return blocked ? [{ ...blocked, summary: `link ${dir} to the skill folder of a clone of ntfy-bus` }] : changes;
}

function removePlugin(dir: string): Change[] {
  return removeFiles(dir, [...Object.keys(PLUGIN_FILES), "bin/ntfy-bus"]);
}
