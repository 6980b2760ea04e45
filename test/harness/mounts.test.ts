import { expect, test } from "bun:test";
import { emptyHome } from "../support/host.ts";
import { assertIsolated } from "./support/isolation.ts";

// Here, and not with the other tests of users' files, because mounting needs this suite's namespaces.

const SETUP = "ntfy-bus setup --harness claude,codex --no-service";

async function mounted(options, commands) {
  assertIsolated();
  const agent = emptyHome();
  agent.write("outer.json", '{"model": "x"}');
  agent.write(".claude/settings.json", "");
  const script = `set -e; mount -o ${options} ~/outer.json ~/.claude/settings.json; trap 'umount ~/.claude/settings.json' EXIT; ${commands}`;
  const { code, stdout, stderr } = await agent.shell(script);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return { agent, stdout };
}

test("a bind-mounted file is written in place, and put back", async () => {
  const { agent } = await mounted("bind", `${SETUP}; cp ~/outer.json ~/wired.json; ntfy-bus uninstall`);
  expect(JSON.parse(agent.read("wired.json"))).toMatchObject({ model: "x", statusLine: { type: "command" } });
  expect(agent.read("outer.json")).toBe('{"model": "x"}');
});

test("on a read-only mount, setup prints what to add and does the rest", async () => {
  const { agent, stdout } = await mounted("bind,ro", SETUP);
  expect(stdout).toContain("settings.json is read-only. Do this by hand");
  expect(agent.read(".codex/config.toml")).toContain("ntfy-bus");
});
