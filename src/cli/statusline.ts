import { defineCommand } from "citty";
import { statuslineSegment } from "../bridges/statusline.ts";
import { printJson, write } from "../output/print.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG } from "./arguments.ts";

const EXIT_STATUS = { armed: 0, down: 1, silent: 2 };

export const example = 'segment=$(ntfy-bus statusline); printf "%s" "$segment"\nntfy-bus statusline --state';

export default defineCommand({
  args: { state: { type: "boolean", description: "Print only armed or down" }, ...JSON_FLAG },
  async run({ args: { state, json } }) {
    const segment = await statuslineSegment(systemWorld({ mustNotWait: true }));
    if (json) await printJson([segment]);
    else if (segment.state !== "silent") await write(state ? `${segment.state}\n` : segment.text);
    process.exitCode = EXIT_STATUS[segment.state];
  },
});
