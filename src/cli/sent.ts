import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { Client } from "../client/client.ts";
import type { SentMessage } from "../client/status.ts";
import { printJson, printLines } from "../output/print.ts";
import { oneLine, quoted } from "../output/quote.ts";
import { ago, columns } from "../output/words.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG, LIMIT_FLAG, limitOf } from "./arguments.ts";
import { reportSent, sendOptions, TIMEOUT_FLAG } from "./sending.ts";

export const example = "ntfy-bus sent\nntfy-bus sent --retry 7k2m9x4q1bcd";

export default defineCommand({
  args: {
    id: { type: "positional", required: false, description: "Show only this message" },
    ...LIMIT_FLAG,
    retry: { type: "string", valueHint: "ID", description: "Send a failed message again" },
    cancel: { type: "string", valueHint: "ID", description: "Take a queued message out of the queue" },
    ...TIMEOUT_FLAG,
    ...JSON_FLAG,
  },
  async run({ args }) {
    if (args.retry && args.cancel)
      throw new BusError("usage", "--retry and --cancel are opposites.", "Use one of them.");
    const limit = limitOf(args.limit, 20);
    const options = sendOptions(args.timeout);
    const client = await Client.open(systemWorld());
    if (args.retry) return reportSent(await client.retry(args.retry, options), args.json);
    const messages = args.cancel ? [await client.cancel(args.cancel)] : await client.sent({ id: args.id, limit });
    if (args.json) return printJson(messages);
    await printLines(messages.length > 0 ? columns(messages.map(asRow)) : [`${client.name} has sent nothing.`]);
  },
});

function asRow({ id, state, time, to, subject, receipts, error }: SentMessage): string[] {
  const each = to.length > 1 ? Object.entries(receipts).map((pair) => pair.join(" ")) : [];
  return [
    id,
    state,
    ago(Date.parse(time)),
    `${to.join(",")}: ${quoted(subject, 60)}`,
    oneLine(error ?? each.join(", "), 300),
  ];
}
