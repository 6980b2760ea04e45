import { BusError } from "../base/error.ts";
import { refresh, staleWarning } from "../mail/capture/refresh.ts";
import { type Mailbox, openMailbox } from "../mail/mailbox.ts";
import type { Found } from "../mail/reading/browse.ts";
import { loadMessage, markAsRead } from "../mail/reading/inbox.ts";
import { type Message, messageJson, renderMessage } from "../output/message.ts";
import { printJson, printLines, warn, write } from "../output/print.ts";

// What the commands that show mail have in common.

export function warnIfStale(problem: BusError | undefined): void {
  if (problem) warn(staleWarning(problem));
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

export function printFound({ messages, texts }: Found, isJson: boolean | undefined): Promise<void> {
  return isJson ? printMessages(messages, true) : printLines([texts.join("\n\n")]);
}

export const RAW_FLAG = {
  raw: { type: "boolean", description: "Print the body's exact bytes and nothing else" },
} as const;

interface Format {
  raw?: boolean;
  json?: boolean;
}

export function assertOneFormat({ raw, json }: Format): void {
  if (raw && json) throw new BusError("usage", "--raw and --json are different formats.", "Use one of them.");
}

/** Prints one message whole, and then marks it read. */
export async function printAndMark(mailbox: Mailbox, n: number, format: Format): Promise<void> {
  const message = await loadMessage(mailbox, n);
  await (format.raw ? printRaw(message) : printMessages([message], format.json));
  markAsRead(mailbox, [{ n, isWhole: true }]);
}

async function printRaw(message: Message): Promise<void> {
  if (message.incomplete) {
    throw new BusError(
      "other",
      `The message is incomplete. ${message.incomplete}`,
      "Leave out --raw to see what there is.",
    );
  }
  if (message.trust === "forged") warn("This message's signature is forged.");
  await write(message.body);
}
