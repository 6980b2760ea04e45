import { type BusError, explain } from "../base/error.ts";
import { type Mailbox, openMailbox } from "../mail/mailbox.ts";
import { refresh } from "../mail/refresh.ts";
import { type Message, messageJson, renderMessage } from "../output/message.ts";
import { printJson, printLines, warn } from "../output/print.ts";

// What the commands that show mail have in common.

export function warnIfStale(problem: BusError | undefined): void {
  if (problem) warn(`There may be newer mail. ${explain(problem)}`);
}

export async function openFreshMailbox(options?: { needsControl: boolean }): Promise<Mailbox> {
  const mailbox = await openMailbox();
  warnIfStale(await refresh(mailbox, options));
  return mailbox;
}

export function printMessages(messages: Message[], isJson: boolean | undefined, maxLength?: number): Promise<void> {
  if (isJson) return printJson(messages.map(messageJson));
  return printLines(messages.map((message) => renderMessage(message, maxLength).text));
}
