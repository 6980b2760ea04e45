import { confirmReading } from "../mail/capture/refresh.ts";
import { openMailbox } from "../mail/mailbox.ts";
import { findMessage } from "../mail/reading/lookup.ts";
import { assertStdoutOpen } from "../output/print.ts";
import { defineCommand, ID_ARG, JSON_FLAG } from "./arguments.ts";
import { assertOneFormat, printAndMark, RAW_FLAG } from "./reading.ts";

export default defineCommand({
  example: "ntfy-bus read 7k2m9x4q1bcd\nntfy-bus read 7k2m --raw | git apply",
  args: { ...ID_ARG, ...RAW_FLAG, ...JSON_FLAG },
  async run(args) {
    assertOneFormat(args);
    const [mailbox] = await Promise.all([openMailbox(), assertStdoutOpen()]);
    await printAndMark(mailbox, (await findMessage(mailbox, args.id)).n, args);
    await confirmReading(mailbox);
  },
});
