import { refresh } from "../mail/capture/refresh.ts";
import { ping, whoIsThere, whoLines } from "../mail/control/who.ts";
import { openMailbox } from "../mail/mailbox.ts";
import { printJson, printLines } from "../output/print.ts";
import { defineCommand, JSON_FLAG, milliseconds } from "./arguments.ts";
import { warnIfStale } from "./reading.ts";

export default defineCommand({
  example: "ntfy-bus who --ping",
  args: {
    ping: { type: "boolean", description: "Ask who is listening now" },
    timeout: { type: "string", valueHint: "S", description: "How long to wait for answers to a ping (default 2)" },
    ...JSON_FLAG,
  },
  async run(args) {
    const mailbox = await openMailbox();
    const pingedAt = args.ping ? await ping(mailbox, milliseconds("--timeout", args.timeout)) : undefined;
    warnIfStale(await refresh(mailbox, { needsControl: true }));
    const list = whoIsThere(mailbox, pingedAt);
    await (args.json ? printJson(list) : printLines(whoLines(list)));
  },
});
