import { BusError, explain } from "../base/error.ts";
import { VERSION } from "../base/version.ts";
import { note, printLines } from "../output/print.ts";
import { parseArguments } from "./arguments.ts";
import { COMMANDS } from "./commands.ts";

const isHelpFlag = (word: string): boolean => word === "--help" || word === "-h";

/** Runs the command that the words name, and gives its exit status. */
export async function dispatch(words: string[]): Promise<number> {
  const [first = "help", ...afterFirst] = words;
  if (first === "--version" || first === "-v") return printLines([VERSION]).then(() => 0);
  if (first === "help" || isHelpFlag(first)) return help(afterFirst.join(" "));

  const isTwoWords = Object.hasOwn(COMMANDS, `${first} ${afterFirst[0]}`);
  const name = isTwoWords ? `${first} ${afterFirst.shift()}` : first;
  const entry = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  const end = afterFirst.indexOf("--");
  const wantsHelp = afterFirst.slice(0, end < 0 ? undefined : end).some(isHelpFlag);
  if (!entry) {
    const family = Object.keys(COMMANDS).filter((command) => command.startsWith(`${name} `));
    if (family.length > 0 && wantsHelp) return help(...family);
    const next = family.length > 0 ? `Use \`${family.join("` or `")}\`.` : "See `ntfy-bus --help`.";
    throw new BusError(
      "usage",
      family.length > 0 ? `${name} needs a second word.` : `Unknown command ${JSON.stringify(name)}.`,
      next,
    );
  }
  const command = (await entry.load()).default;
  // A body of -h must not turn into a help text and a success, with nothing sent.
  const isText = "body" in command.args && afterFirst.filter((word) => !word.startsWith("-")).length > 0;
  if (wantsHelp && !isText) return help(name);
  try {
    return (await command.run(await parseArguments(name, command.args, afterFirst))) ?? 0;
  } catch (error) {
    if (!command.neverFails) throw error;
    note(`ntfy-bus: ${explain(error)}`);
    return 0;
  }
}

async function help(...names: string[]): Promise<number> {
  for (const name of names) await (await import("./help.ts")).printHelp(name);
  return 0;
}
