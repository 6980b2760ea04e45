import { defineCommand } from "citty";
import { explain, toBusError } from "../base/error.ts";
import { untilStopped } from "../base/process.ts";
import { runDaemon } from "../bridges/daemon.ts";
import { log } from "../output/log.ts";
import { watchBinary } from "../world/upgrade.ts";
import { systemWorld } from "../world/world.ts";

export const example = "ntfy-bus daemon\nNTFY_POLL_REPO=~/src/api ntfy-bus daemon";

export default defineCommand({
  args: {},
  run: () =>
    runDaemon(systemWorld(), untilStopped(), watchBinary()).catch((error) => {
      log.fatal(explain(error));
      process.exitCode = toBusError(error).exitStatus;
    }),
});
