import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { Client } from "../client/client.ts";
import { DEFAULT_LIMIT } from "../inbox/inbox.ts";
import { log } from "../output/log.ts";
import { messageJson } from "../output/message.ts";
import { assertStdoutOpen, printJson, printLines } from "../output/print.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG, LIMIT_FLAG, limitOf } from "./arguments.ts";
import { formatOf } from "./reading.ts";

export const example = "ntfy-bus inbox\nntfy-bus inbox --peek --json";

export default defineCommand({
  args: {
    ...LIMIT_FLAG,
    peek: { type: "boolean", description: "Mark nothing as read" },
    clear: { type: "boolean", description: "Mark all unread mail as read, shown or not" },
    all: { type: "boolean", description: "Add read mail and history; mark nothing" },
    ...JSON_FLAG,
  },
  async run({ args: { limit, peek, clear, all, json } }) {
    if (clear && (peek || all)) {
      throw new BusError("usage", "--clear marks everything, but --peek and --all mark nothing.", "Use one of them.");
    }
    const mode = all ? "all" : peek ? "peek" : clear ? "clear" : "read";
    const request = { mode, limit: limitOf(limit, DEFAULT_LIMIT), format: formatOf({ json }) } as const;
    const client = await Client.open(systemWorld());
    await client.inbox(request, async (page) => {
      for (const text of page.warnings) log.warn(text);
      if (page.messages.length > 0) assertStdoutOpen();
      await (json ? printJson(page.messages.map(messageJson)) : printLines([page.text]));
      if (json) for (const text of page.remarks) log.info(text);
    });
  },
});
