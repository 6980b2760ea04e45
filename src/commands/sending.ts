import { BusError } from "../base/error.ts";
import { bodyTooLarge } from "../mail/enqueue.ts";
import type { PublishOptions, Sent } from "../mail/publish.ts";
import { isTerminal, printJson, printLines } from "../output/print.ts";
import { Progress } from "../output/progress.ts";
import { readBody } from "../protocol/body.ts";
import { PRIORITIES } from "../protocol/packet.ts";
import { JSON_FLAG, milliseconds } from "./command.ts";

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

export async function bodyFrom(argument: string): Promise<Uint8Array> {
  if (argument !== "-") return Buffer.from(argument);
  const next = "Pipe the body in, or give it as the last argument.";
  if (await isTerminal(0)) throw new BusError("usage", "The body is -, but nothing is piped in.", next);
  const body = await readBody(Bun.stdin.stream());
  if (!body) throw bodyTooLarge();
  if (body.length === 0) throw new BusError("usage", "The body is -, but stdin is empty.", next);
  return body;
}

export function priorityOf(name: string | undefined): number | undefined {
  return name === undefined ? undefined : (PRIORITIES as readonly string[]).indexOf(name) + 1;
}

export function publishOptions(timeout: string | undefined): PublishOptions {
  const progress = new Progress();
  return { patience: milliseconds("--timeout", timeout), onProgress: (sent, total) => progress.show(sent, total) };
}

export async function reportSent({ id, state, error }: Sent, isJson: boolean | undefined): Promise<void> {
  await (isJson ? printJson([{ id, state }]) : printLines([`${state} ${id}`])).catch(() => {
    // The exit status says what became of the message. A failure here would invite sending it twice.
  });
  if (error) throw error;
}
