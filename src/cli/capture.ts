import { untilStopped } from "../base/process.ts";
import { captureOnce } from "../mail/capture/capture-once.ts";
import { exportJsonl } from "../mail/capture/jsonl-export.ts";
import { reside } from "../mail/capture/resident.ts";
import { openMailbox } from "../mail/mailbox.ts";
import { printJson, warn } from "../output/print.ts";
import { memberState } from "../store/members.ts";
import { warningsFor } from "../store/warnings.ts";
import { defineCommand, JSON_FLAG } from "./arguments.ts";

export default defineCommand({
  example: "ntfy-bus capture\nNTFY_POLL_REPO=~/src/api EXPECT_AGENT=Alice ntfy-bus capture --once",
  args: { once: { type: "boolean", description: "One round, for timers and cron" }, ...JSON_FLAG },
  async run({ once, json }) {
    if (!once) {
      const { signal } = untilStopped();
      return reside({
        role: "capture",
        signal,
        carry: () => undefined,
        start: (mailbox) => ({ look: () => exportJsonl(mailbox) }),
      });
    }
    const mailbox = await openMailbox();
    const { store, member, identity } = mailbox;
    const startedAt = Date.now();
    await captureOnce(mailbox).finally(() => {
      for (const { at, text } of warningsFor(store, member, "new")) if (at >= startedAt) warn(text);
    });
    if (json) await printJson([{ name: identity.name, unread: memberState(store, member.id).unread }]);
  },
});
