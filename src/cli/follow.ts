import { explain } from "../base/error.ts";
import { exists } from "../base/files.ts";
import { stopWithProcess, untilStopped } from "../base/process.ts";
import { hostConfigPath } from "../config/paths.ts";
import { currentSession } from "../config/session.ts";
import { isTerminal, note, warn } from "../output/print.ts";
import { follow } from "../wake/follow.ts";
import { printNotice } from "../wake/notice.ts";
import { defineCommand, JSON_FLAG } from "./arguments.ts";

export default defineCommand({
  example: "ntfy-bus follow",
  args: JSON_FLAG,
  async run({ json }) {
    const stop = untilStopped();
    stopWithProcess(stop, currentSession()?.pid);
    await follow({
      role: "follow",
      signal: stop.signal,
      connect: () => ({ ring: (ring) => printNotice(ring, json).catch(() => stop.abort("the end of its reader")) }),
      async onError(error) {
        if (exists(hostConfigPath()) || (await isTerminal(2))) warn(explain(error));
      },
    });
    if (!stop.signal.reason.startsWith("SIG")) note(`Stopped by ${stop.signal.reason}.`);
  },
});
