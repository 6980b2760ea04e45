import { COMMANDS } from "../../src/cli/commands.ts";

const FENCE = /^ *```.*\n([\s\S]*?)^ *```/gm;
// Not where it is the end of a plugin's or a package's name, or the argument of a flag such as `-u`.
const CALL = /(?:^|(?<!\s-[\w-]+)\s|[(|;!"']|bin\/|dist\/)ntfy-bus +([^|;&)#<>]*)/g;

/** The words of each `ntfy-bus …` in a page's code blocks and spans. */
function callsIn(markdown) {
  const blocks = [...markdown.matchAll(FENCE)].flatMap(([, code]) => code.replaceAll("\\\n", " ").split("\n"));
  const spans = [...markdown.replace(FENCE, "").matchAll(/`([^`\n]+)`/g)].map(([, code]) => code);
  return [...blocks, ...spans]
    .map((line) => line.replace(/(^|\s)# .*/, ""))
    .flatMap((line) => [...line.matchAll(CALL)])
    .map(([, rest]) => rest.replace(/"[^"]*"|'[^']*'/g, "TEXT").match(/[^\s[\]"',]+/g) ?? []);
}

/** The commands and flags that a page shows, and that do not exist. */
export async function unknownCommands(markdown) {
  const problems = [];
  for (const words of callsIn(markdown)) {
    const [first = "help", second = ""] = words;
    const isPlaceholder = /^([A-Z]+|…|\.\.\.)$/.test(first);
    if (isPlaceholder || ["help", "--help", "-h", "--version", "-v"].includes(first)) continue;
    const name = [`${first} ${second}`, first].find((key) => Object.hasOwn(COMMANDS, key));
    if (!name) {
      const isFamily = Object.keys(COMMANDS).some((key) => key.startsWith(`${first} `));
      if (!isFamily || /^[a-z]/.test(second)) problems.push(isFamily ? `${first} ${second}` : first);
      continue;
    }
    const known = Object.entries((await COMMANDS[name].load()).default.args)
      .filter(([, { type }]) => type !== "positional")
      .flatMap(([key, definition]) => (definition.default === true ? [`--${key}`, `--no-${key}`] : [`--${key}`]));
    for (const word of words.includes("--") ? words.slice(0, words.indexOf("--")) : words) {
      const flag = /^--?[A-Za-z][\w-]*/.exec(word)?.[0];
      if (flag && ![...known, "--help", "-h"].includes(flag)) problems.push(`${name} ${flag}`);
    }
  }
  return problems;
}
