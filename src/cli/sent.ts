import { BusError } from "../base/error.ts";
import { isoSeconds } from "../base/time.ts";
import { type Bus, openMailbox } from "../mail/mailbox.ts";
import { progressOf, stateOf } from "../mail/sending/progress.ts";
import { publish } from "../mail/sending/publish.ts";
import { cancel, findOutgoing, retry } from "../mail/sending/sent.ts";
import { printJson, printLines } from "../output/print.ts";
import { oneLine, quoted } from "../output/quote.ts";
import { ago, columns } from "../output/words.ts";
import { nameKey } from "../protocol/names.ts";
import { parseTitle } from "../protocol/title.ts";
import { type Outgoing, recentOutgoing } from "../store/outbox.ts";
import { defineCommand, JSON_FLAG, LIMIT_FLAG, limitOf } from "./arguments.ts";
import { openFreshMailbox } from "./reading.ts";
import { reportSent, sendOptions, TIMEOUT_FLAG } from "./sending.ts";

export default defineCommand({
  example: "ntfy-bus sent\nntfy-bus sent --retry 7k2m9x4q1bcd",
  args: {
    id: { type: "positional", required: false, description: "Show only this message" },
    ...LIMIT_FLAG,
    retry: { type: "string", valueHint: "ID", description: "Send a failed message again" },
    cancel: { type: "string", valueHint: "ID", description: "Take a queued message out of the queue" },
    ...TIMEOUT_FLAG,
    ...JSON_FLAG,
  },
  async run(args) {
    if (args.retry && args.cancel)
      throw new BusError("usage", "--retry and --cancel are opposites.", "Use one of them.");
    const limit = limitOf(args.limit, 20);
    const options = sendOptions(args.timeout);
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
    if (args.json) return printJson(messages.map((message) => asJson(mailbox.bus, message)));
    await printLines(
      messages.length > 0
        ? columns(messages.map((message) => asRow(mailbox.bus, message)))
        : [`${mailbox.identity.name} has sent nothing.`],
    );
  },
});

function asJson(bus: Bus, message: Outgoing): unknown {
  const { id, created_at, title, error, resends } = message;
  const { to, subject } = parseTitle(title);
  const receipts = Object.fromEntries(receiptsOf(bus, message));
  return {
    id,
    state: stateOf(bus, message),
    time: isoSeconds(created_at),
    to,
    subject,
    receipts,
    resends,
    error: error ?? undefined,
  };
}

function asRow(bus: Bus, message: Outgoing): string[] {
  const { id, created_at, title, error } = message;
  const { to, subject } = parseTitle(title);
  const each = to.length > 1 ? receiptsOf(bus, message).map((pair) => pair.join(" ")) : [];
  return [
    id,
    stateOf(bus, message),
    ago(created_at),
    `${to.join(",")}: ${quoted(subject, 60)}`,
    oneLine(error ?? each.join(", "), 300),
  ];
}

function receiptsOf(bus: Bus, message: Outgoing): [string, string][] {
  const progress = progressOf(bus, message);
  return parseTitle(message.title).to.flatMap((name) => {
    const state = progress.get(nameKey(name));
    return state ? [[name, state]] : [];
  });
}
