import { defineCommand } from "citty";
import { Client } from "../client/client.ts";
import { DEFAULT_LIMIT } from "../inbox/inbox.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG, LIMIT_FLAG, limitOf } from "./arguments.ts";
import { formatOf, printFound } from "./reading.ts";

export const example = 'ntfy-bus search "flaky test" --from Bob --since 2d';

export default defineCommand({
  args: {
    text: { type: "positional", required: true, description: "Words that must all be there" },
    from: { type: "string", valueHint: "NAME", description: "Only this sender" },
    since: { type: "string", valueHint: "TIME", description: "An age such as 2h, or a date" },
    until: { type: "string", valueHint: "TIME", description: "The same, for the end" },
    ...LIMIT_FLAG,
    ...JSON_FLAG,
  },
  async run({ args: { text, from, since, until, limit, json } }) {
    const query = { text, from, since, until, limit: limitOf(limit, DEFAULT_LIMIT) };
    const client = await Client.open(systemWorld());
    await printFound(await client.search(query, formatOf({ json })), json);
  },
});
