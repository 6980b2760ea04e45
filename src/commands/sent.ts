import { BusError } from "../base/error.ts";
import { isoSeconds } from "../base/time.ts";
import { openMailbox } from "../mail/mailbox.ts";
import { publish } from "../mail/publish.ts";
import { cancel, findOutgoing, retry } from "../mail/sent.ts";
import { printJson, printLines } from "../output/print.ts";
import { oneLine, quoted } from "../output/quote.ts";
import { ago, columns } from "../output/words.ts";
import { parseTitle } from "../protocol/title.ts";
import { type Outgoing, recentOutgoing } from "../store/outbox.ts";
import { defineCommand, JSON_FLAG, limitOf } from "./command.ts";
import { openFreshMailbox } from "./reading.ts";
import { publishOptions, reportSent, TIMEOUT_FLAG } from "./sending.ts";

export default defineCommand({
  example: "ntfy-bus sent\nntfy-bus sent --retry 7k2m9x4q1bcd",
  args: {
    id: { type: "positional", required: false, description: "Show only this message" },
    limit: { type: "string", valueHint: "N", description: "Show at most this many (default 20)" },
    retry: { type: "string", valueHint: "ID", description: "Send a failed message again" },
    cancel: { type: "string", valueHint: "ID", description: "Take a queued message out of the queue" },
    ...TIMEOUT_FLAG,
    ...JSON_FLAG,
  },
  async run(args) {
    if (args.retry && args.cancel)
      throw new BusError("usage", "--retry and --cancel are opposites.", "Use one of them.");
    const limit = limitOf(args.limit, 20);
    const options = publishOptions(args.timeout);
    // Catching up drains the queue, which would send the very message that is to be cancelled.
    const mailbox = await (args.cancel || args.retry ? openMailbox() : openFreshMailbox({ needsControl: true }));
    if (args.retry) {
      const message = findOutgoing(mailbox, args.retry);
      retry(mailbox, message);
      return reportSent(await publish(mailbox, message.id, options), args.json);
    }
    if (args.cancel) await cancel(mailbox, findOutgoing(mailbox, args.cancel));
    const only = args.cancel ?? args.id;
    const messages = only ? [findOutgoing(mailbox, only)] : recentOutgoing(mailbox.store, mailbox.member.id, limit);
    if (args.json) return printJson(messages.map(asJson));
    await printLines(
      messages.length > 0 ? columns(messages.map(asRow)) : [`${mailbox.identity.name} has sent nothing.`],
    );
  },
});

function asJson({ id, state, created_at, title, error }: Outgoing): unknown {
  const { to, subject } = parseTitle(title);
  return { id, state, time: isoSeconds(created_at), to, subject, error: error ?? undefined };
}

function asRow({ id, state, created_at, title, error }: Outgoing): string[] {
  const { to, subject } = parseTitle(title);
  return [id, state, ago(created_at), `${to.join(",")}: ${quoted(subject, 60)}`, oneLine(error ?? "", 300)];
}
