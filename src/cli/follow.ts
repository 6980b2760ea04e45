import { defineCommand } from "citty";
import { explain } from "../base/error.ts";
import { exists } from "../base/files.ts";
import { stopWithProcess, untilStopped } from "../base/process.ts";
import { hostConfigPath } from "../config/paths.ts";
import { currentSession } from "../config/session.ts";
import { log } from "../output/log.ts";
import { printNotice } from "../output/notice.ts";
import { isTerminal } from "../output/print.ts";
import { follow } from "../runtime/follow.ts";
import { watchBinary } from "../world/upgrade.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG } from "./arguments.ts";

export const example = "ntfy-bus follow";

export default defineCommand({
  args: JSON_FLAG,
  async run({ args: { json } }) {
    const stop = untilStopped();
    stopWithProcess(stop, currentSession()?.pid);
    await follow(systemWorld(), {
      upgrade: watchBinary(),
      role: "follow",
      signal: stop.signal,
      connect: () => ({ ring: (ring) => printNotice(ring, json).catch(() => stop.abort("the end of its reader")) }),
      onError(error) {
        if (exists(hostConfigPath()) || isTerminal(2)) log.warn(explain(error));
      },
    });
    if (!stop.signal.reason.startsWith("SIG")) log.info(`Stopped by ${stop.signal.reason}.`);
  },
});
