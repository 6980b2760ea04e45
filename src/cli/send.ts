import { BusError } from "../base/error.ts";
import { openMailbox } from "../mail/mailbox.ts";
import { sendMessage } from "../mail/sending/send.ts";
import { defineCommand } from "./arguments.ts";
import { ADDRESS_ARGS, BODY_ARGS, contentOf, DELIVERY_FLAGS, finishSending, sendOptions } from "./sending.ts";

export default defineCommand({
  example: 'ntfy-bus send Bob "gate" "green"\ngit diff | ntfy-bus send Bob,Carol "patch" - --until delivered',
  args: { ...ADDRESS_ARGS, ...BODY_ARGS, ...DELIVERY_FLAGS },
  async run(args) {
    const { to, subject } = args;
    if (args.until && /^\s*all\s*$/i.test(to))
      throw new BusError("usage", "Nobody confirms a broadcast.", "Name the recipients, or leave out --until.");
    const options = sendOptions(args.timeout);
    const mailbox = await openMailbox();
    await finishSending(
      mailbox,
      await sendMessage(mailbox, { to, subject, ...(await contentOf(args)) }, options),
      args,
    );
  },
});
