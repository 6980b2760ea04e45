import { BusError } from "../base/error.ts";
import { confirmReading, refresh } from "../mail/capture/refresh.ts";
import { openMailbox } from "../mail/mailbox.ts";
import { DEFAULT_LIMIT, inboxText, readInbox } from "../mail/reading/inbox.ts";
import { assertStdoutOpen, note, printLines, warn } from "../output/print.ts";
import { defineCommand, JSON_FLAG, LIMIT_FLAG, limitOf } from "./arguments.ts";
import { printMessages } from "./reading.ts";

export default defineCommand({
  example: "ntfy-bus inbox\nntfy-bus inbox --peek --json",
  args: {
    ...LIMIT_FLAG,
    peek: { type: "boolean", description: "Mark nothing as read" },
    clear: { type: "boolean", description: "Mark all unread mail as read, shown or not" },
    all: { type: "boolean", description: "Add read mail and history; mark nothing" },
    ...JSON_FLAG,
  },
  async run({ limit, peek, clear, all, json }) {
    if (clear && (peek || all)) {
      throw new BusError("usage", "--clear marks everything, but --peek and --all mark nothing.", "Use one of them.");
    }
    const mode = all ? "all" : peek ? "peek" : clear ? "clear" : "read";
    const request = { mode, limit: limitOf(limit, DEFAULT_LIMIT), format: json ? "json" : "text" } as const;
    const mailbox = await openMailbox();
    const problem = await refresh(mailbox, { withReceipts: false });
    await readInbox(mailbox, { ...request, problem }, async (page) => {
      page.warnings.forEach(warn);
      if (page.messages.length > 0) await assertStdoutOpen();
      await (json ? printMessages(page.messages, true) : printLines([inboxText(mailbox, page)]));
      if (json) page.remarks.forEach(note);
    });
    if (!problem) await confirmReading(mailbox);
  },
});
