import { openMailbox } from "../mail/mailbox.ts";
import { ask } from "../mail/sending/ask.ts";
import { assertStdoutOpen } from "../output/print.ts";
import { defineCommand } from "./arguments.ts";
import { assertOneFormat, printAndMark, RAW_FLAG } from "./reading.ts";
import { ADDRESS_ARGS, BODY_ARGS, contentOf, sendOptions } from "./sending.ts";

export default defineCommand({
  example: 'ntfy-bus ask Bob "gate" "Is it green?"\nanswer=$(ntfy-bus ask Bob "port" "Which one?" --raw --timeout 300)',
  args: {
    ...ADDRESS_ARGS,
    ...BODY_ARGS,
    ...RAW_FLAG,
    timeout: { type: "string", valueHint: "S", description: "Exit 4 after this many seconds (default 100)" },
  },
  async run(args) {
    assertOneFormat(args);
    const options = sendOptions(args.timeout);
    const [mailbox] = await Promise.all([openMailbox(), assertStdoutOpen()]);
    const question = { to: args.to, subject: args.subject, ...(await contentOf(args)) };
    await ask(mailbox, question, options, (n) => printAndMark(mailbox, n, args));
  },
});
