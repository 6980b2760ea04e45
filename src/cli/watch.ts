import { defineCommand } from "citty";
import { untilStopped } from "../base/process.ts";
import type { Identity } from "../config/identity.ts";
import { LONGEST_BODY_SHOWN } from "../inbox/page.ts";
import { log } from "../output/log.ts";
import { messageJson, renderMessage } from "../output/message.ts";
import { printJson, printLines } from "../output/print.ts";
import { watchMail } from "../runtime/watch.ts";
import { watchBinary } from "../world/upgrade.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG } from "./arguments.ts";

export const example = "ntfy-bus watch\nntfy-bus watch --all --json";

export default defineCommand({
  args: { all: { type: "boolean", description: "The whole topic, not only your mail" }, ...JSON_FLAG },
  run({ args: { all, json } }) {
    const onWatching = ({ name }: Identity): void =>
      log.info(`Watching ${all ? "all traffic" : `mail for ${name}`}. Ctrl-C ends it.`);
    return watchMail(
      systemWorld(),
      { stop: untilStopped(), isAllTraffic: all, upgrade: watchBinary(), onWatching },
      (message) =>
        json ? printJson([messageJson(message)]) : printLines([renderMessage(message, LONGEST_BODY_SHOWN).text]),
    );
  },
});
