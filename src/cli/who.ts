import { defineCommand } from "citty";
import { Client } from "../client/client.ts";
import { USUAL_PING_TIME, whoLines } from "../client/who.ts";
import { printJson, printLines } from "../output/print.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG, milliseconds } from "./arguments.ts";

export const example = "ntfy-bus who --ping";

export default defineCommand({
  args: {
    ping: { type: "boolean", description: "Ask who is listening now" },
    timeout: { type: "string", valueHint: "S", description: "How long to wait for answers to a ping (default 2)" },
    ...JSON_FLAG,
  },
  async run({ args }) {
    const pingFor = args.ping ? (milliseconds("--timeout", args.timeout) ?? USUAL_PING_TIME) : undefined;
    const list = await (await Client.open(systemWorld())).who(pingFor);
    await (args.json ? printJson(list) : printLines(whoLines(list, Date.now())));
  },
});
