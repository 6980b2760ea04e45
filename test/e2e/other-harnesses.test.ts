import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { emptyHome } from "../support/host.ts";
import { onTerminal } from "../support/terminal-run.ts";

const FILES = {
  ".codex/config.toml": '\ufeff# mine\r\nmodel = "m"   # kept\r\n\r\n[mcp_servers.other]\r\ncommand = "x"\r\n',
  ".codex/AGENTS.md": "My rules.\r\n",
  ".config/opencode/opencode.jsonc": '{\n  // mine\n  "model": "m",\n  "instructions": ["mine.md"],\n}\n',
};

function withBoth() {
  const agent = emptyHome();
  for (const [name, text] of Object.entries(FILES)) agent.write(name, text);
  agent.write("bin/codex", "", 0o755);
  return agent.with({ env: { PATH: `${agent.path("bin")}:${agent.env.PATH}` } });
}

test("they are named, or offered on a terminal, but not wired unasked", async () => {
  const agent = withBoth();
  expect((await agent.ok("setup")).stdout).toMatch(/--harness codex\n.*--harness opencode\n/);
  for (const [name, text] of Object.entries(FILES)) expect(agent.read(name)).toBe(text);
  const setup = onTerminal(agent, ["setup", "--agent", "Bob", "--endpoint", "local"]);
  await setup.answer("Put Codex", "n");
  await setup.answer("Put OpenCode", "y");
  await setup.shows("is on the bus");
  expect((await agent.json("doctor")).filter(({ level }) => level !== "ok")).toMatchObject([
    { level: "warn", check: "codex" },
  ]);
});

test.each([false, true])(
  "setup keeps the user's text, doctor sees damage, and uninstall undoes it (edited since: %p)",
  async (isEdited) => {
    const agent = withBoth();
    await agent.ok("setup", "--harness", "Codex, opencode");
    for (const [name, text] of Object.entries(FILES)) {
      for (const line of text.split("\n").filter((line) => !line.includes("instructions")))
        expect(agent.read(name)).toContain(line);
    }
    expect(agent.read(".codex/config.toml")).not.toMatch(/[^\r]\n/);
    expect(Bun.TOML.parse(agent.read(".codex/config.toml").slice(1)).mcp_servers).toMatchObject({
      other: {},
      "ntfy-bus": { args: ["mcp", "--harness", "codex"] },
    });
    expect((await agent.ok("setup")).lines[0]).toBe("Nothing needs changing.");
    rmSync(agent.path(".config/opencode/plugins/ntfy-bus.js"));
    expect((await agent.run("doctor")).stdout).toMatch(/FAULT +opencode/);

    const edit = (text) => (isEdited ? text.replace(/mine|My/, "edited") : text);
    for (const name of Object.keys(FILES)) agent.write(name, edit(agent.read(name)));
    await agent.ok("uninstall");
    for (const [name, text] of Object.entries(FILES)) expect(agent.read(name)).toBe(edit(text));
  },
);

test("a config that does not parse is named and left alone", async () => {
  const agent = withBoth();
  agent.write(".codex/config.toml", "model = ");
  const { code, stderr } = await agent.run("setup", "--harness", "codex");
  expect([code, stderr, agent.read(".codex/config.toml")]).toEqual([
    3,
    expect.stringContaining("config.toml is not valid TOML"),
    "model = ",
  ]);
});
