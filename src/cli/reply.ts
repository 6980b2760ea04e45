import { openMailbox } from "../mail/mailbox.ts";
import { sendReply } from "../mail/sending/reply.ts";
import { defineCommand, ID_ARG } from "./arguments.ts";
import { BODY_ARGS, contentOf, DELIVERY_FLAGS, finishSending, sendOptions } from "./sending.ts";

export default defineCommand({
  example: 'ntfy-bus reply 7k2m9x4q1bcd "It passes."\nmake test | ntfy-bus reply 7k2m - --all',
  args: {
    ...ID_ARG,
    ...BODY_ARGS,
    all: { type: "boolean", description: "Answer everyone that it was addressed to" },
    ...DELIVERY_FLAGS,
  },
  async run(args) {
    const options = sendOptions(args.timeout);
    const mailbox = await openMailbox();
    const reply = { id: args.id, isToAll: args.all, ...(await contentOf(args)) };
    await finishSending(mailbox, await sendReply(mailbox, reply, options), args);
  },
});
