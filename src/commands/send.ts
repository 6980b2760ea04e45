import { enqueue } from "../mail/enqueue.ts";
import { openMailbox } from "../mail/mailbox.ts";
import { publish } from "../mail/publish.ts";
import { warn } from "../output/print.ts";
import { defineCommand } from "./command.ts";
import { ADDRESS_ARGS, BODY_ARGS, bodyFrom, priorityOf, publishOptions, reportSent, TIMEOUT_FLAG } from "./sending.ts";

export default defineCommand({
  example: 'ntfy-bus send Bob "gate" "green"\ngit diff | ntfy-bus send Bob,Carol "patch" -',
  args: { ...ADDRESS_ARGS, ...BODY_ARGS, ...TIMEOUT_FLAG },
  async run({ to, subject, body, priority, timeout, json }) {
    const options = publishOptions(timeout);
    const mailbox = await openMailbox();
    const { id, warnings } = await enqueue(mailbox, {
      to,
      subject,
      body: await bodyFrom(body),
      priority: priorityOf(priority),
    });
    warnings.forEach(warn);
    await reportSent(await publish(mailbox, id, options), json);
  },
});
