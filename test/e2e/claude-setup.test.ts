import { expect, test } from "bun:test";
import { lstatSync, mkdirSync, readdirSync, readFileSync, realpathSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { binary, ROOT } from "../support/binary.ts";
import { emptyHome } from "../support/host.ts";

const SETTINGS = ".claude/settings.json";
const PLUGIN = ".claude/skills/ntfy-bus";
const filesIn = (cwd) =>
  [...new Bun.Glob("**").scanSync({ cwd, dot: true })].filter((name) => !name.startsWith("bin/")).sort();

test("the binary writes the whole plugin, and allows only mail commands", async () => {
  const bob = emptyHome();
  await bob.ok("setup", "--harness", "claude");
  expect(filesIn(bob.path(PLUGIN))).toEqual(filesIn(join(ROOT, "skill")));
  for (const name of filesIn(join(ROOT, "skill"))) {
    const read = (text) => (name.endsWith(".json") ? JSON.parse(text) : text);
    expect(read(bob.read(`${PLUGIN}/${name}`))).toEqual(read(readFileSync(join(ROOT, "skill", name), "utf8")));
  }
  expect(realpathSync(bob.path(`${PLUGIN}/bin/ntfy-bus`))).toBe(realpathSync(binary()));
  expect(statSync(bob.path(`${PLUGIN}/SKILL.md`)).size).toBeLessThan(3000);

  const { permissions, statusLine } = JSON.parse(bob.read(SETTINGS));
  expect(permissions.allow).toContain("Bash(ntfy-bus inbox *)");
  expect(permissions.allow.join()).not.toMatch(/ntfy-bus(?: \*|:)|setup|trust|invite|join|server|uninstall|wake/);
  expect(statusLine.refreshInterval).toBeGreaterThan(0);
  expect((await bob.shell(statusLine.command)).stdout).toBe("BUS: ⏚ DOWN");
});

test("settings keep their text, mode, link and statusline, and a second run changes nothing", async () => {
  const bob = emptyHome();
  const lines = [
    "\ufeff{",
    '\t"model": 1.0,',
    '\t"permissions": {',
    '\t\t"allow": ["Bash(ls)"]',
    "\t},",
    '\t"statusLine": {"command": "mine"}',
    "}",
    "",
  ];
  bob.write("dotfiles/settings.json", lines.join("\r\n"), 0o640);
  mkdirSync(bob.path(".claude"));
  symlinkSync(bob.path("dotfiles/settings.json"), bob.path(SETTINGS));
  expect((await bob.ok("setup")).stdout).toContain("Your statusline is kept");

  const text = bob.read(SETTINGS);
  expect(text).toStartWith(`${lines.slice(0, 3).join("\r\n")}\r\n\t\t"allow": ["Bash(ls)",`);
  expect(text).toContain('\r\n\t"statusLine": {"command": "mine"}');
  expect(text).not.toMatch(/[^\r]\n/);
  expect([lstatSync(bob.path(SETTINGS)).isSymbolicLink(), statSync(bob.path(SETTINGS)).mode & 0o777]).toEqual([
    true,
    0o640,
  ]);
  expect((await bob.ok("setup")).stdout).not.toMatch(/^(?:create|update|link|move) /m);
});

test("settings that do not parse are named, and nothing is written", async () => {
  const bob = emptyHome();
  bob.write(SETTINGS, '{"model": "x",}');
  const result = await bob.run("setup");
  expect([result.code, readdirSync(bob.path(".claude"))]).toEqual([3, ["settings.json"]]);
  expect(result.stderr).toContain("settings.json is not valid JSON");
});
