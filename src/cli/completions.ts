import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { printLines } from "../output/print.ts";
import { COMMANDS } from "./commands.ts";
import { outline, SCRIPTS } from "./completion-scripts.ts";

export const example = 'eval "$(ntfy-bus completions bash)"\nntfy-bus completions fish | source';

export default defineCommand({
  args: { shell: { type: "positional", required: true, description: Object.keys(SCRIPTS).join(", ") } },
  async run({ args: { shell } }): Promise<void> {
    const script = Object.hasOwn(SCRIPTS, shell) && SCRIPTS[shell];
    if (!script) {
      throw new BusError("usage", `There are no completions for ${JSON.stringify(shell)}.`, "Give bash, zsh or fish.");
    }
    await printLines(script(await outline(COMMANDS)));
  },
});
