import { approveRepo, powersOf } from "../host/approve.ts";
import { mailboxOf } from "../mail/mailbox.ts";
import { refresh } from "../mail/refresh.ts";
import { sharedNameWarning } from "../mail/trust.ts";
import { printJson, printLines, warn } from "../output/print.ts";
import { oneLine } from "../output/quote.ts";
import { columns } from "../output/words.ts";
import { defineCommand, JSON_FLAG } from "./command.ts";

export default defineCommand({
  example: "ntfy-bus trust",
  args: JSON_FLAG,
  async run({ json }) {
    const identity = await approveRepo();
    const powers = columns(powersOf(identity).map(([key, value]) => [`  ${key}`, oneLine(value ?? "", 500)]));
    await (json
      ? printJson([{ name: identity.name, config: identity.configPath }])
      : printLines([`Approved ${identity.configPath}`, ...powers]));
    if (identity.host.isLocked)
      return warn("This host is locked, so it still ignores repo configs. `ntfy-bus setup --repo` opts in.");
    const mailbox = await mailboxOf(identity, undefined, Date.now());
    await refresh(mailbox);
    const warning = await sharedNameWarning(mailbox.store, mailbox.member);
    if (warning) warn(warning);
  },
});
