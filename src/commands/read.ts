import { BusError } from "../base/error.ts";
import { readMessage } from "../mail/inbox.ts";
import { findMessage } from "../mail/lookup.ts";
import { openMailbox } from "../mail/mailbox.ts";
import { assertStdoutOpen, warn, write } from "../output/print.ts";
import { defineCommand, JSON_FLAG } from "./command.ts";
import { printMessages } from "./reading.ts";

export default defineCommand({
  example: "ntfy-bus read 7k2m9x4q1bcd\nntfy-bus read 7k2m --raw | git apply",
  args: {
    id: { type: "positional", required: true, description: "A message's id, or the start of one" },
    raw: { type: "boolean", description: "Print the body's exact bytes and nothing else" },
    ...JSON_FLAG,
  },
  async run({ id, raw, json }) {
    if (raw && json) throw new BusError("usage", "--raw and --json are different formats.", "Use one of them.");
    const mailbox = await openMailbox();
    await readMessage(mailbox, await findMessage(mailbox, id), async (message) => {
      await assertStdoutOpen();
      if (!raw) return printMessages([message], json);
      if (message.incomplete) {
        throw new BusError(
          "other",
          `The message is incomplete. ${message.incomplete}`,
          "Leave out --raw to see what there is.",
        );
      }
      if (message.trust === "forged") warn("This message's signature is forged.");
      await write(message.body);
    });
  },
});
