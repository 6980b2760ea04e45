import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { toSeconds } from "../base/time.ts";
import { Client } from "../client/client.ts";
import { sharedNameWarning } from "../identity/trust.ts";
import { log } from "../output/log.ts";
import { printJson, printLines } from "../output/print.ts";
import { oneLine } from "../output/quote.ts";
import { columns } from "../output/words.ts";
import { mailboxOn, openBus } from "../runtime/mailbox.ts";
import { approveRepo, powersOf } from "../setup/identity/approve.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG } from "./arguments.ts";

export const example = "ntfy-bus trust        # this repo's config\nntfy-bus trust Bob    # Bob's new key";

export default defineCommand({
  args: {
    name: { type: "positional", required: false, description: "A sender whose new key to accept" },
    key: { type: "string", valueHint: "KEY", description: "Which key, or the start of it" },
    only: { type: "boolean", description: "Stop trusting that sender's other keys" },
    "keep-credentials": { type: "boolean", description: "Let the repo send another server's credentials to its own" },
    ...JSON_FLAG,
  },
  async run({ args: { name, key, only, json, "keep-credentials": keepsCredentials } }) {
    if (name !== undefined) {
      const accepted = await (await Client.open(systemWorld())).trust(name, key, only);
      return json ? printJson([{ name, key: accepted }]) : printLines([`Accepted the key ${accepted} for ${name}.`]);
    }
    if (key || only) throw new BusError("usage", "NAME is missing.", "See `ntfy-bus trust --help`.");
    const identity = await approveRepo(keepsCredentials);
    const powers = columns(powersOf(identity).map(([key, value]) => [`  ${key}`, oneLine(value ?? "", 500)]));
    await (json
      ? printJson([{ name: identity.name, config: identity.configPath }])
      : printLines([`Approved ${identity.configPath}`, ...powers]));
    if (identity.host.isLocked)
      return log.warn("This host is locked, so it still ignores repo configs. `ntfy-bus setup --repo` opts in.");
    const now = toSeconds(Date.now());
    const mailbox = await mailboxOn(openBus(systemWorld(), identity), undefined, {
      clock: "host",
      setupTime: now,
      joinedTime: now,
    });
    await new Client(mailbox).status();
    const warning = await sharedNameWarning(mailbox);
    if (warning) log.warn(warning);
  },
});
