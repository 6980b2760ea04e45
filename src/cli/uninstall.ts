import { printLines } from "../output/print.ts";
import { planUninstall } from "../setup/host/uninstall.ts";
import { carryOut } from "../setup/plan/changes.ts";
import { defineCommand } from "./arguments.ts";
import { HARNESSES } from "./harnesses.ts";
import { askYes, mayAsk } from "./prompts.ts";
import { CHANGE_FLAGS } from "./setting-up.ts";

export default defineCommand({
  example: "ntfy-bus uninstall --dry-run",
  args: CHANGE_FLAGS,
  async run({ service, yes, "dry-run": isDryRun }) {
    const plan = planUninstall(HARNESSES, service !== false);
    if (!isDryRun && plan.changes.length > 0 && (await mayAsk(yes))) {
      await carryOut(plan, true, printLines);
      if (!(await askYes("Go on?", false))) return 1;
    }
    plan.remarks.push("Mail, configs, credentials, keys and the binary are kept.");
    await carryOut(plan, isDryRun, printLines);
    return !isDryRun && plan.changes.some(({ obstacle }) => obstacle) ? 1 : 0;
  },
});
