import { expect, test } from "bun:test";
import { COMMANDS } from "../../src/cli/commands.ts";
import { outline, SCRIPTS } from "../../src/cli/completion-scripts.ts";
import { emptyHome } from "../support/host.ts";
import { findShell, offers } from "./shells.ts";

const AWKWARD = `it's "quoted" [a: b] $(touch ran) \`touch ran\` \\`;
const entry = (args) => ({ summary: AWKWARD, load: async () => ({ default: { args } }) });
const INVENTED = {
  plain: entry({ text: { type: "positional" } }),
  "barn open": entry({
    light: { type: "boolean", default: true, description: AWKWARD },
    door: { type: "enum", options: ["front", "back"], description: AWKWARD },
  }),
  "barn close": entry({ key: { type: "string", description: AWKWARD } }),
};

for (const name of Object.keys(SCRIPTS)) {
  const shell = findShell(name);
  if (!shell) continue;

  test(`${name} completes every command, and a command's flags`, async () => {
    const agent = emptyHome();
    const { stdout } = await agent.ok("completions", name);
    const after = (line) => offers(agent, shell, stdout, `ntfy-bus ${line}`);
    expect(await after("")).toEqual(expect.arrayContaining(Object.keys(COMMANDS).map((key) => key.split(" ")[0])));
    expect(await after("inb")).toEqual(["inbox"]);
    expect(await after("wake off --i")).toEqual(["--identity"]);
  });

  test(`${name} completes two-word commands, negated flags and options, whatever the descriptions hold`, async () => {
    const agent = emptyHome();
    const script = SCRIPTS[name](await outline(INVENTED)).join("\n");
    const after = (line) => offers(agent, shell, script, `ntfy-bus ${line}`);
    expect(await after("b")).toEqual(["barn"]);
    expect(await after("barn ")).toEqual(["close", "open"]);
    expect(await after("barn open --")).toEqual(["--door", "--help", "--no-light"]);
    expect(await after("barn open --no-light --door ")).toEqual(["back", "front"]);
    expect(await after("barn close --")).toEqual(["--help", "--key"]);
    expect(await after("plain barn open --")).toEqual(["--help"]);
    expect(agent.has("ran")).toBe(false);
  });
}

test("another shell is refused, with the choices", async () => {
  const { code, stdout, stderr } = await emptyHome().run("completions", "csh");
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
  expect(stderr).toContain("bash, zsh or fish");
});
