import { untilStopped } from "../base/process.ts";
import { printNotice } from "../wake/notice.ts";
import { waitForMail } from "../wake/wait.ts";
import { defineCommand, JSON_FLAG, milliseconds } from "./arguments.ts";

export default defineCommand({
  example: "ntfy-bus wait --timeout 600 && ntfy-bus inbox",
  args: { timeout: { type: "string", valueHint: "S", description: "Exit 4 after this many seconds" }, ...JSON_FLAG },
  run: ({ timeout, json }) =>
    waitForMail(untilStopped(), milliseconds("--timeout", timeout), (ring) => printNotice(ring, json)),
});
