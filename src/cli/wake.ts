import { BusError } from "../base/error.ts";
import { openMailbox } from "../mail/mailbox.ts";
import { printJson, printLines } from "../output/print.ts";
import { switchWaking, wakingOffFor } from "../wake/switch.ts";
import { defineCommand, JSON_FLAG } from "./arguments.ts";

export default defineCommand({
  example: "ntfy-bus wake off\nntfy-bus wake on --identity",
  args: {
    state: { type: "positional", required: true, description: "on or off" },
    identity: { type: "boolean", description: "For every session, as it is when run outside one" },
    ...JSON_FLAG,
  },
  async run({ state, identity, json }) {
    const waking = state.toLowerCase();
    if (waking !== "on" && waking !== "off") throw new BusError("usage", "Waking is on or off.", "Give one of those.");
    const mailbox = await openMailbox();
    if (identity) mailbox.session = undefined;
    await switchWaking(mailbox, waking === "on");
    if (waking === "on" && wakingOffFor(mailbox)) {
      const problem = `Waking is still off for every session of ${mailbox.identity.name}.`;
      throw new BusError("other", problem, "Run `ntfy-bus wake on --identity`.");
    }
    const { name } = mailbox.identity;
    if (json) return printJson([{ name, waking, session: mailbox.session?.key ?? null }]);
    await printLines([`Waking is ${waking} for ${mailbox.session ? "this session" : "every session"} of ${name}.`]);
  },
});
