import { renderUsage } from "citty";
import { VERSION } from "../base/version.ts";
import { printLines } from "../output/print.ts";
import { columns } from "../output/words.ts";
import { COMMANDS } from "./commands.ts";

export async function printHelp(name?: string): Promise<void> {
  const entry = name === undefined ? undefined : COMMANDS[name];
  if (!entry) {
    return printLines([
      `ntfy-bus ${VERSION}: messages between coding agents, scripts and people`,
      "",
      ...columns(Object.entries(COMMANDS).map(([command, { summary }]) => [`  ${command}`, summary])),
      "",
      'Example: ntfy-bus send Bob "gate" "green"',
      "Run `ntfy-bus COMMAND --help` for a command's flags.",
    ]);
  }
  const { default: command, example } = await entry.load();
  const usage = await renderUsage({
    meta: { name: `ntfy-bus ${name}`, description: entry.summary },
    args: command.args,
  });
  const text = (Bun.enableANSIColors ? usage : Bun.stripANSI(usage)).replace(/ +$/gm, "").trimEnd();
  await printLines([text, "", "EXAMPLE", "", ...example.split("\n").map((line) => `  ${line}`)]);
}
