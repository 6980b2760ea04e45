import { BusError } from "../base/error.ts";
import type { Found } from "../inbox/browse.ts";
import type { Format } from "../inbox/page.ts";
import type { Reading } from "../inbox/read.ts";
import { log } from "../output/log.ts";
import { messageJson } from "../output/message.ts";
import { printJson, printLines, write } from "../output/print.ts";

// What the commands that show mail have in common.

export const RAW_FLAG = {
  raw: { type: "boolean", description: "Print the body's exact bytes and nothing else" },
} as const;

interface FormatFlags {
  raw?: boolean;
  json?: boolean;
}

export function formatOf({ raw, json }: FormatFlags): Format {
  if (raw && json) throw new BusError("usage", "--raw and --json are different formats.", "Use one of them.");
  return raw || json ? "exact" : "text";
}

export function printFound({ messages, texts }: Found, isJson: boolean | undefined): Promise<void> {
  return isJson ? printJson(messages.map(messageJson)) : printLines([texts.join("\n\n")]);
}

export async function printReading({ message, text, next }: Reading, { raw, json }: FormatFlags): Promise<void> {
  if (json) return printJson([messageJson(message)]);
  if (!raw) return printLines(next ? [text, `There is more: ntfy-bus read ${message.id} --offset ${next}`] : [text]);
  if (message.incomplete)
    throw new BusError(
      "other",
      `The message is incomplete. ${message.incomplete}`,
      "Leave out --raw to see what there is.",
    );
  if (message.trust === "forged") log.warn("This message's signature is forged.");
  await write(message.body);
}
