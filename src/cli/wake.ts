import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { printJson, printLines } from "../output/print.ts";
import { openMailbox } from "../runtime/mailbox.ts";
import { switchWaking, wakingOffFor } from "../wake/wakers.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG } from "./arguments.ts";

export const example = "ntfy-bus wake off\nntfy-bus wake on --identity";

export default defineCommand({
  args: {
    state: { type: "positional", required: true, description: "on or off" },
    identity: { type: "boolean", description: "For every session, as it is when run outside one" },
    ...JSON_FLAG,
  },
  async run({ args: { state, identity, json } }) {
    const waking = state.toLowerCase();
    if (waking !== "on" && waking !== "off") throw new BusError("usage", "Waking is on or off.", "Give one of those.");
    const mailbox = await openMailbox(systemWorld());
    if (identity) mailbox.session = undefined;
    switchWaking(mailbox, waking === "on");
    if (waking === "on" && wakingOffFor(mailbox)) {
      const problem = `Waking is still off for every session of ${mailbox.identity.name}.`;
      throw new BusError("other", problem, "Run `ntfy-bus wake on --identity`.");
    }
    const { name } = mailbox.identity;
    if (json) return printJson([{ name, waking, session: mailbox.session?.key ?? null }]);
    await printLines([`Waking is ${waking} for ${mailbox.session ? "this session" : "every session"} of ${name}.`]);
  },
});
