import { defineCommand } from "citty";
import { stopWithProcess, untilStopped } from "../base/process.ts";
import { currentSession } from "../config/session.ts";
import { printNotice } from "../output/notice.ts";
import { waitForMail } from "../runtime/wait.ts";
import { watchBinary } from "../world/upgrade.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG, milliseconds } from "./arguments.ts";

export const example = "ntfy-bus wait --timeout 600 && ntfy-bus inbox";

export default defineCommand({
  args: { timeout: { type: "string", valueHint: "S", description: "Exit 4 after this many seconds" }, ...JSON_FLAG },
  run({ args: { timeout, json } }) {
    const stop = untilStopped();
    stopWithProcess(stop, currentSession()?.pid);
    const options = { stop, timeout: milliseconds("--timeout", timeout), upgrade: watchBinary() };
    return waitForMail(systemWorld(), options, (ring) => printNotice(ring, json));
  },
});
