import { HARNESSES } from "../harness/index.ts";
import { carryOut } from "../host/changes.ts";
import { planUninstall } from "../host/uninstall.ts";
import { printLines } from "../output/print.ts";
import { askYes, mayAsk } from "./asking.ts";
import { defineCommand } from "./command.ts";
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
