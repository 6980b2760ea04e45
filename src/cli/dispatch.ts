import { type CommandDef, defineCommand, runCommand } from "citty";
import { BusError, explain } from "../base/error.ts";
import { VERSION } from "../base/version.ts";
import { log } from "../output/log.ts";
import { printLines } from "../output/print.ts";
import { checkArguments } from "./arguments.ts";
import { COMMANDS } from "./commands.ts";
import { printHelp } from "./help.ts";

const isHelpFlag = (word: string): boolean => word === "--help" || word === "-h";

/** Runs the command that the words name. citty parses and dispatches, after our stricter check of the words. */
export async function dispatch(words: string[]): Promise<void> {
  const [first = "help", ...rest] = words;
  if (first === "--version" || first === "-v") return printLines([VERSION]);
  if (first === "help" || isHelpFlag(first)) return help(rest.join(" "));

  const name = Object.hasOwn(COMMANDS, `${first} ${rest[0]}`) ? `${first} ${rest.shift()}` : first;
  const entry = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  const end = rest.indexOf("--");
  const wantsHelp = rest.slice(0, end < 0 ? undefined : end).some(isHelpFlag);
  if (!entry) {
    const family = Object.keys(COMMANDS).filter((command) => command.startsWith(`${name} `));
    if (family.length === 0)
      throw new BusError("usage", `Unknown command ${JSON.stringify(name)}.`, "See `ntfy-bus --help`.");
    if (wantsHelp) return help(...family);
    throw new BusError("usage", `${name} needs a second word.`, `Use \`${family.join("` or `")}\`.`);
  }
  const { args } = (await entry.load()).default;
  // A body of -h must not turn into a help text and a success, with nothing sent.
  const isText = "body" in args && rest.some((word) => !word.startsWith("-"));
  if (wantsHelp && !isText) return help(name);
  try {
    await runCommand(commandTree(""), { rawArgs: [...name.split(" "), ...checkArguments(name, args, rest)] });
  } catch (error) {
    if (!entry.neverFails) throw error;
    log.error(explain(error));
  }
}

/** The commands whose names start with `prefix`, each loaded only if it runs. */
function commandTree(prefix: string): CommandDef {
  const words = Object.keys(COMMANDS).flatMap((name) =>
    name.startsWith(prefix) ? name.slice(prefix.length).split(" ", 1) : [],
  );
  const load = async (name: string): Promise<CommandDef> =>
    (await COMMANDS[name]?.load())?.default ?? commandTree(`${name} `);
  return defineCommand({ subCommands: Object.fromEntries(words.map((word) => [word, () => load(prefix + word)])) });
}

async function help(...names: string[]): Promise<void> {
  for (const name of names) await printHelp(name);
}
