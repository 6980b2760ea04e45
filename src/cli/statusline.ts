import { printJson, write } from "../output/print.ts";
import { statuslineSegment } from "../wake/statusline.ts";
import { defineCommand, JSON_FLAG } from "./arguments.ts";

const EXIT_STATUS = { armed: 0, down: 1, silent: 2 };

export default defineCommand({
  example: 'segment=$(ntfy-bus statusline); printf "%s" "$segment"\nntfy-bus statusline --state',
  args: { state: { type: "boolean", description: "Print only armed or down" }, ...JSON_FLAG },
  async run({ state, json }) {
    const segment = await statuslineSegment();
    if (json) await printJson([segment]);
    else if (segment.state !== "silent") await write(state ? `${segment.state}\n` : segment.text);
    return EXIT_STATUS[segment.state];
  },
});
