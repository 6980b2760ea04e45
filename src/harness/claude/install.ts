import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { claudeHome, privatePath } from "../../config/paths.ts";
import { type Change, combine, currentText, remove, setAside, writeFile, writeLink } from "../../host/changes.ts";
import { type Finding, fault } from "../../host/doctor/finding.ts";
import type { Harness } from "../../host/harness.ts";
import { readJournal } from "../../host/journal.ts";
import { JsonFile } from "../../host/json-file.ts";
import { revertSharedFile } from "../../host/shared-file.ts";
import { PLUGIN_FILES } from "./plugin-files.ts";
import { addOurSettings, removeBashSettings, removeOurSettings, statuslineScript } from "./settings.ts";

const pluginDir = (): string => join(claudeHome(), "skills", "ntfy-bus");
const settingsPath = (): string => join(claudeHome(), "settings.json");
const hasOurPlugin = (): boolean => existsSync(join(pluginDir(), "monitors", "monitors.json"));
const isLinked = (): boolean => lstatSync(pluginDir(), { throwIfNoEntry: false })?.isSymbolicLink() === true;

export const claude: Harness = {
  name: "claude",
  title: "Claude Code",
  isFound: () =>
    !!Bun.which("claude") ||
    ["settings.json", "projects", "skills", "../.claude.json"].some((name) => existsSync(join(claudeHome(), name))),
  isWired: () => existsSync(pluginDir()) || /ntfy-bus/.test(currentText(settingsPath()) ?? ""),

  install({ host, source, root }) {
    const settings = new JsonFile(settingsPath());
    const repoSettings = source === "repo" ? [new JsonFile(join(root, ".claude", "settings.local.json"))] : [];
    for (const file of [settings, ...repoSettings]) removeBashSettings(file);
    const remarks = addOurSettings(settings, host);
    // The launcher of a plugin from a clone or a marketplace finds the binary by this link.
    const pointer = writeLink(privatePath("ntfy-bus"), process.execPath);
    const edits = [settings, ...repoSettings].flatMap((file) => file.sharedChanges());
    return combine(pointer, pluginChanges(settings), { changes: edits, remarks });
  },

  uninstall(host) {
    const repoSettings = Object.keys(readJournal().edits).filter((path) => path.endsWith("/settings.local.json"));
    return [
      ...(hasOurPlugin() && !isLinked() ? remove(pluginDir()) : []),
      ...revertSharedFile(settingsPath(), (before) => removeOurSettings(new JsonFile(settingsPath()), host, before)),
      ...repoSettings.flatMap((path) => revertSharedFile(path, () => [])),
    ];
  },

  examine(): Finding[] {
    const settings = new JsonFile(settingsPath());
    const script = statuslineScript(settings);
    const hooksOff = `${settings.path} has disableAllHooks, so the guard and the fallback wakes are off.`;
    const staleLink =
      isLinked() && hasOurPlugin() && currentText(join(pluginDir(), "SKILL.md")) !== PLUGIN_FILES["SKILL.md"];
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
  const isFresh = !hasOurPlugin() && (isLinked() || existsSync(dir));
  const clearing = isFresh ? [setAside(dir)] : [];
  if (settings.get("enabledPlugins", "ntfy-bus@ntfy-bus")) return hasOurPlugin() ? remove(dir) : clearing;
  return [
    ...clearing,
    ...Object.entries(PLUGIN_FILES).flatMap(([name, text]) => writeFile(join(dir, name), text, { isFresh })),
    ...writeLink(join(dir, "bin", "ntfy-bus"), process.execPath),
  ];
}
