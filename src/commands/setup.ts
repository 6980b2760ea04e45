import { HARNESSES } from "../harness/index.ts";
import { planConfig } from "../host/configure.ts";
import { harnessesNamed } from "../host/harness.ts";
import { mailboxOf } from "../mail/mailbox.ts";
import { roundTrip } from "../mail/round-trip.ts";
import { sharedNameWarning } from "../mail/trust.ts";
import { printLines, warn } from "../output/print.ts";
import { defineCommand } from "./command.ts";

export default defineCommand({
  example: "ntfy-bus setup --agent Alice --endpoint https://ntfy.example.com\nntfy-bus setup --repo --agent Bob",
  args: {
    agent: { type: "string", valueHint: "NAME", description: "This identity's name" },
    endpoint: { type: "string", valueHint: "URL|local", description: "The ntfy server, or local for this host only" },
    topic: { type: "string", valueHint: "T", description: "The topic (default agent-bus)" },
    repo: { type: "boolean", description: "Give this repo an identity of its own" },
    harness: { type: "string", valueHint: "claude|none", description: "What to wire (default Claude Code, if found)" },
  },
  async run(choices) {
    const harnesses = choices.harness
      ? harnessesNamed(HARNESSES, choices.harness)
      : HARNESSES.filter((h) => h.isFound());
    const { changes, identity, remarks } = await planConfig(choices);
    for (const plan of harnesses.map((harness) => harness.install(identity.host))) {
      changes.push(...plan.changes);
      remarks.push(...plan.remarks);
    }
    for (const change of changes) await change.apply();
    await printLines([...changes.map(({ summary }) => summary), ...remarks]);
    const mailbox = await mailboxOf(identity, undefined, Date.now());
    const { milliseconds } = await roundTrip(mailbox);
    const warning = await sharedNameWarning(mailbox.store, mailbox.member);
    if (warning) warn(warning);
    await printLines([
      `${identity.name} is on the bus: a message went round ${identity.bus.endpoint} in ${milliseconds} ms.`,
    ]);
  },
});
