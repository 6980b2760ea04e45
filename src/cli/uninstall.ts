import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { printLines } from "../output/print.ts";
import { planUninstall } from "../setup/host/uninstall.ts";
import { carryOut } from "../setup/plan/changes.ts";
import { HARNESSES } from "./harnesses.ts";
import { askYes, mayAsk } from "./prompts.ts";
import { CHANGE_FLAGS } from "./setting-up.ts";

export const example = "ntfy-bus uninstall --dry-run";

export default defineCommand({
  args: CHANGE_FLAGS,
  async run({ args: { service, yes, "dry-run": isDryRun } }) {
    const plan = planUninstall(HARNESSES, service !== false);
    if (!isDryRun && plan.changes.length > 0 && mayAsk(yes)) {
      await carryOut(plan, true, printLines);
      if (!(await askYes("Go on?", false)))
        throw new BusError("other", "Nothing was changed.", "Run it again when you want to.");
    }
    plan.remarks.push("Mail, configs, credentials, keys and the binary are kept.");
    await carryOut(plan, isDryRun, printLines);
    if (!isDryRun && plan.changes.some(({ obstacle }) => obstacle)) process.exitCode = 1;
  },
});
