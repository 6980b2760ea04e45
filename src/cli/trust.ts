import { BusError } from "../base/error.ts";
import { acceptNewKey } from "../mail/accept-key.ts";
import { refresh } from "../mail/capture/refresh.ts";
import { mailboxOf } from "../mail/mailbox.ts";
import { sharedNameWarning } from "../mail/trust.ts";
import { printJson, printLines, warn } from "../output/print.ts";
import { oneLine } from "../output/quote.ts";
import { columns } from "../output/words.ts";
import { approveRepo, powersOf } from "../setup/identity/approve.ts";
import { defineCommand, JSON_FLAG } from "./arguments.ts";
import { openFreshMailbox } from "./reading.ts";

export default defineCommand({
  example: "ntfy-bus trust        # this repo's config\nntfy-bus trust Bob    # Bob's new key",
  args: {
    name: { type: "positional", required: false, description: "A sender whose new key to accept" },
    key: { type: "string", valueHint: "KEY", description: "Which key, or the start of it" },
    only: { type: "boolean", description: "Stop trusting that sender's other keys" },
    "keep-credentials": { type: "boolean", description: "Let the repo send another server's credentials to its own" },
    ...JSON_FLAG,
  },
  async run({ name, key, only, json, "keep-credentials": keepsCredentials }) {
    if (name !== undefined) {
      const accepted = await acceptNewKey(await openFreshMailbox({ needsControl: true }), name, key, only);
      return json ? printJson([{ name, key: accepted }]) : printLines([`Accepted the key ${accepted} for ${name}.`]);
    }
    if (key || only) throw new BusError("usage", "NAME is missing.", "See `ntfy-bus trust --help`.");
    const identity = await approveRepo(keepsCredentials);
    const powers = columns(powersOf(identity).map(([key, value]) => [`  ${key}`, oneLine(value ?? "", 500)]));
    await (json
      ? printJson([{ name: identity.name, config: identity.configPath }])
      : printLines([`Approved ${identity.configPath}`, ...powers]));
    if (identity.host.isLocked)
      return warn("This host is locked, so it still ignores repo configs. `ntfy-bus setup --repo` opts in.");
    const mailbox = await mailboxOf(identity, undefined, Date.now());
    await refresh(mailbox);
    const warning = await sharedNameWarning(mailbox);
    if (warning) warn(warning);
  },
});
