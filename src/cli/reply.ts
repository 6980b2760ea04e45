import { defineCommand } from "citty";
import { Client } from "../client/client.ts";
import { systemWorld } from "../world/world.ts";
import { ID_ARG } from "./arguments.ts";
import { BODY_ARGS, contentOf, DELIVERY_FLAGS, reportSent, sendOptions } from "./sending.ts";

export const example = 'ntfy-bus reply 7k2m9x4q1bcd "It passes."\nmake test | ntfy-bus reply 7k2m - --all';

export default defineCommand({
  args: {
    ...ID_ARG,
    ...BODY_ARGS,
    all: { type: "boolean", description: "Answer everyone that it was addressed to" },
    ...DELIVERY_FLAGS,
  },
  async run({ args }) {
    const options = sendOptions(args.timeout, args.until);
    const client = await Client.open(systemWorld());
    await reportSent(
      await client.reply({ id: args.id, isToAll: args.all, ...(await contentOf(args)) }, options),
      args.json,
    );
  },
});
