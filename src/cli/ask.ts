import { defineCommand } from "citty";
import { Client } from "../client/client.ts";
import { assertStdoutOpen } from "../output/print.ts";
import { systemWorld } from "../world/world.ts";
import { formatOf, printReading, RAW_FLAG } from "./reading.ts";
import { ADDRESS_ARGS, BODY_ARGS, contentOf, sendOptions } from "./sending.ts";

export const example =
  'ntfy-bus ask Bob "gate" "Is it green?"\nanswer=$(ntfy-bus ask Bob "port" "Which one?" --raw --timeout 300)';

export default defineCommand({
  args: {
    ...ADDRESS_ARGS,
    ...BODY_ARGS,
    ...RAW_FLAG,
    timeout: { type: "string", valueHint: "S", description: "Exit 4 after this many seconds (default 100)" },
  },
  async run({ args }) {
    const format = formatOf(args);
    const options = sendOptions(args.timeout);
    assertStdoutOpen();
    const client = await Client.open(systemWorld());
    const question = { to: args.to, subject: args.subject, ...(await contentOf(args)) };
    await client.ask(question, format, options, (reading) => printReading(reading, args));
  },
});
