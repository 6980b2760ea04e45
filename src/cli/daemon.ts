import { explain, toBusError } from "../base/error.ts";
import { untilStopped } from "../base/process.ts";
import { note } from "../output/print.ts";
import { runDaemon } from "../wake/daemon.ts";
import { defineCommand } from "./arguments.ts";

export default defineCommand({
  example: "ntfy-bus daemon\nNTFY_POLL_REPO=~/src/api ntfy-bus daemon",
  args: {},
  run: () =>
    runDaemon(untilStopped()).then(
      () => 0,
      (error) => {
        note(`FATAL: ${explain(error)}`);
        return toBusError(error).exitStatus;
      },
    ),
});
