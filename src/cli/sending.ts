import { BusError, toBusError } from "../base/error.ts";
import type { SendOptions } from "../client/client.ts";
import { bodyTooLarge } from "../outbox/queue.ts";
import type { Sent } from "../outbox/see-published.ts";
import { isTerminal, printJson, printLines } from "../output/print.ts";
import { ProgressLine } from "../output/progress.ts";
import { readBody } from "../protocol/body.ts";
import { PRIORITIES, priorityOf } from "../protocol/packet.ts";
import type { Progress } from "../store/receipts.ts";
import { JSON_FLAG, milliseconds } from "./arguments.ts";

// What the commands that send have in common.

export const ADDRESS_ARGS = {
  to: { type: "positional", required: true, description: "A name, several as A,B, or ALL" },
  subject: { type: "positional", required: true, description: "One short line" },
} as const;

export const BODY_ARGS = {
  body: { type: "positional", required: true, description: "The text, or - to read it from stdin" },
  priority: { type: "enum", options: [...PRIORITIES] as string[], description: "Below default, it wakes nobody" },
  ...JSON_FLAG,
} as const;

export const TIMEOUT_FLAG = {
  timeout: {
    type: "string",
    valueHint: "S",
    description: "Leave it queued after this long without progress (default 10)",
  },
} as const;

export const DELIVERY_FLAGS = {
  until: {
    type: "enum",
    options: ["delivered", "read"] as string[],
    description: "Wait for this receipt, for --timeout or else 100 s, and exit 4 without it",
  },
  ...TIMEOUT_FLAG,
} as const;

export async function contentOf({
  body,
  priority,
}: {
  body: string;
  priority?: string;
}): Promise<{ body: Uint8Array; priority?: number }> {
  return { body: await bodyFrom(body), priority: priorityOf(priority) };
}

async function bodyFrom(argument: string): Promise<Uint8Array> {
  if (argument !== "-") return Buffer.from(argument);
  const next = "Pipe the body in, or give it as the last argument.";
  if (isTerminal(0)) throw new BusError("usage", "The body is -, but nothing is piped in.", next);
  const body = await Promise.try(() => readBody(Bun.stdin.stream())).catch((error) => {
    throw new BusError("usage", toBusError(error, "stdin").message, next);
  });
  if (!body) throw bodyTooLarge();
  if (body.length === 0) throw new BusError("usage", "The body is -, but stdin is empty.", next);
  return body;
}

export function sendOptions(timeout: string | undefined, until?: string): SendOptions {
  const progress = new ProgressLine((sent, total) => `sending part ${sent} of ${total}`);
  return {
    timeout: milliseconds("--timeout", timeout),
    until: until as Progress | undefined,
    onProgress: (sent, total) => progress.show(sent, total),
  };
}

export async function reportSent({ id, state, error }: Sent, isJson: boolean | undefined): Promise<void> {
  await (isJson ? printJson([{ id, state }]) : printLines([`${state} ${id}`])).catch(() => {
    // The exit status says what became of the message. A failure here would invite sending it twice.
  });
  if (error) throw error;
}
