import { search } from "../mail/reading/browse.ts";
import { DEFAULT_LIMIT } from "../mail/reading/inbox.ts";
import { defineCommand, JSON_FLAG, LIMIT_FLAG, limitOf } from "./arguments.ts";
import { openFreshMailbox, printFound } from "./reading.ts";

export default defineCommand({
  example: 'ntfy-bus search "flaky test" --from Bob --since 2d',
  args: {
    text: { type: "positional", required: true, description: "Words that must all be there" },
    from: { type: "string", valueHint: "NAME", description: "Only this sender" },
    since: { type: "string", valueHint: "TIME", description: "An age such as 2h, or a date" },
    until: { type: "string", valueHint: "TIME", description: "The same, for the end" },
    ...LIMIT_FLAG,
    ...JSON_FLAG,
  },
  async run({ text, from, since, until, limit, json }) {
    const query = { text, from, since, until, limit: limitOf(limit, DEFAULT_LIMIT) };
    await printFound(await search(await openFreshMailbox(), query, json ? "json" : "text"), json);
  },
});
