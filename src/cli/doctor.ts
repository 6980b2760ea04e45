import { defineCommand } from "citty";
import { printJson, printLines } from "../output/print.ts";
import { withoutControls } from "../output/quote.ts";
import { examine } from "../setup/doctor/examine.ts";
import { JSON_FLAG } from "./arguments.ts";
import { HARNESSES } from "./harnesses.ts";

export const example = "ntfy-bus doctor";

export default defineCommand({
  args: JSON_FLAG,
  async run({ args: { json } }) {
    for await (const finding of examine(HARNESSES)) {
      const { level, check, text, remedy } = finding;
      if (level === "fault") process.exitCode = 1;
      const lines = [`${(level === "ok" ? level : level.toUpperCase()).padEnd(6)}${check.padEnd(12)}${text}`];
      if (remedy) lines.push(`${"".padEnd(18)}${remedy}`);
      await (json ? printJson([finding]) : printLines(lines.map(withoutControls)));
    }
  },
});
