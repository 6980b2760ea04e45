import manifest from "../../../skill/.claude-plugin/plugin.json";
import hooks from "../../../skill/hooks/hooks.json";
import monitors from "../../../skill/monitors/monitors.json";
import skill from "../../../skill/SKILL.md" with { type: "text" };
import checkInbox from "../../../skill/Workflows/CheckInbox.md" with { type: "text" };
import send from "../../../skill/Workflows/Send.md" with { type: "text" };
import setup from "../../../skill/Workflows/Setup.md" with { type: "text" };
import watch from "../../../skill/Workflows/Watch.md" with { type: "text" };

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** The plugin as the binary carries it: all of `skill/` but the launcher in `bin/`. */
export const PLUGIN_FILES: Record<string, string> = {
  ".claude-plugin/plugin.json": json(manifest),
  "hooks/hooks.json": json(hooks),
  "monitors/monitors.json": json(monitors),
  "SKILL.md": skill,
  "Workflows/CheckInbox.md": checkInbox,
  "Workflows/Send.md": send,
  "Workflows/Setup.md": setup,
  "Workflows/Watch.md": watch,
};
