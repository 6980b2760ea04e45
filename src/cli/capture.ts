import { defineCommand } from "citty";
import { untilStopped } from "../base/process.ts";
import { jsonlExportJob } from "../bridges/jsonl-export.ts";
import { captureOnce } from "../client/capture-once.ts";
import type { Mailbox } from "../identity/world.ts";
import { printJson } from "../output/print.ts";
import { openMailbox } from "../runtime/mailbox.ts";
import type { Task } from "../runtime/run-loop.ts";
import { runLoop } from "../runtime/run-loop.ts";
import { watchBinary } from "../world/upgrade.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG } from "./arguments.ts";

export const example = "ntfy-bus capture\nNTFY_POLL_REPO=~/src/api EXPECT_AGENT=Alice ntfy-bus capture --once";

export default defineCommand({
  args: { once: { type: "boolean", description: "One round, for timers and cron" }, ...JSON_FLAG },
  async run({ args: { once, json } }) {
    if (!once) {
      const start = (mailbox: Mailbox): Task => ({ jobs: [jsonlExportJob(mailbox)] });
      return runLoop(systemWorld(), { role: "capture", signal: untilStopped().signal, upgrade: watchBinary(), start });
    }
    const mailbox = await openMailbox(systemWorld());
    const { unread } = await captureOnce(mailbox, [jsonlExportJob(mailbox)]);
    if (json) await printJson([{ name: mailbox.identity.name, unread }]);
  },
});
