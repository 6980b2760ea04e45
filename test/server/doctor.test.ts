import { expect, test } from "bun:test";
import { chmodSync, rmSync } from "node:fs";
import { CONFIG, emptyHome, host } from "../support/host.ts";
import { PASSWORD, startNtfy } from "../support/ntfy.ts";
import { startProxy } from "../support/proxy.ts";
import { until } from "../support/scratch.ts";
import { withManager } from "../support/services.ts";

/** What is not ok, as "level check". */
async function troubles(agent) {
  const { json, code } = await agent.run("doctor", "--json");
  const found = json.filter(({ level }) => level !== "ok");
  for (const { remedy } of found) expect(remedy).toBeTruthy();
  expect(code).toBe(found.some(({ level }) => level === "fault") ? 1 : 0);
  return [...new Set(found.map(({ level, check }) => `${level} ${check}`))];
}

test("a healthy host has no trouble, on either bus, without services", async () => {
  for (const server of [undefined, await startNtfy({ access: "agent-bus*" })]) {
    const bob = await host("Bob", server);
    await bob.ok("setup", "--harness", "claude");
    expect(await troubles(bob)).toEqual([]);
    expect(await bob.json("inbox", "--all")).toEqual([]);
  }
});

test("config, lock, modes and wakers", async () => {
  expect(await troubles(emptyHome())).toEqual(["fault config"]);
  const bob = await host("Bob", await startNtfy({ access: "agent-bus*" }));
  const repo = await bob.repo("repo");
  bob.write(`repo/${CONFIG}`, { agent_id: "Other" });
  expect(await troubles(repo)).toEqual(["warn lock"]);
  expect(await troubles(bob.with({ env: { NTFY_BUS_SESSION: "test:one" } }))).toEqual(["fault wakers"]);
  await bob.ok("wake", "off");
  chmodSync(bob.path(".claude/.env"), 0o644);
  expect(await troubles(bob)).toEqual(["fault modes", "warn wakers"]);
});

test("credentials", async () => {
  const bob = await host("Bob", await startNtfy({ access: "agent-bus*" }));
  for (const env of ["", `NTFY_TOKEN=tk_${"x".repeat(29)}`]) {
    bob.write(".claude/.env", env);
    expect(await troubles(bob)).toEqual(["fault credentials"]);
  }
  bob.write(".claude/.env", `U=fleet\nP='${PASSWORD}'`);
  bob.configure({ auth_env: { token: "", username: "U", password: "P" } });
  expect(await troubles(bob)).toEqual(["warn credentials"]);
});

test.each([
  [{ "auth-access": ["fleet:agent-bus*:wo"] }, "fault read"],
  [{ "auth-access": ["fleet:agent-bus*:ro"] }, "fault write"],
  [{ "auth-access": ["fleet:agent-bus:rw"] }, "warn topics"],
  [{ "cache-duration": "0" }, "fault round trip"],
  [{ "cache-duration": "10m" }, "warn retention"],
])("a server with %j gives %s", async (settings, trouble) => {
  const server = await startNtfy({ access: "agent-bus*" });
  const bob = await host("Bob", server);
  await server.stop();
  await server.start(settings);
  expect(await troubles(bob)).toContain(trouble);
});

test("a buffering proxy, a lost server, a capture that is cut off and a stuck queue", async () => {
  const server = await startNtfy();
  const proxy = await startProxy(server, (kind) =>
    kind === "stream" ? { stall: Number.POSITIVE_INFINITY } : undefined,
  );
  const bob = await host("Bob", proxy);
  expect(await troubles(bob)).toEqual(["fault stream"]);
  proxy.fault = () => undefined;
  await bob.listen("capture");
  await server.stop();
  await bob.run("send", "Ann", "s", "b", "--timeout", "0");
  await until("the capture to notice", async () => (await bob.status()).capture.state === "down");
  expect(await troubles(bob)).toEqual(["fault server", "fault capture", "fault queue"]);
});

test("hooks, a stale skill, units and leftovers are found, and setup mends them", async () => {
  const bob = withManager(emptyHome(), "systemctl");
  await bob.ok("setup", "--harness", "claude");
  const settings = JSON.parse(bob.read(".claude/settings.json"));
  const oldHook = { SessionStart: [{ hooks: [{ type: "command", command: "bash arm-bus-waker.sh" }] }] };
  const unit = ".config/systemd/user/ntfy-bus.service";
  const damages = [
    ["fault claude", () => bob.write(".claude/skills/ntfy-bus/SKILL.md", "old")],
    ["fault claude", () => rmSync(bob.path(".claude/skills/ntfy-bus/hooks/hooks.json"))],
    ["fault claude", () => bob.write(".claude/settings.json", { ...settings, permissions: {} })],
    ["fault claude", () => bob.write(".claude/settings.json", { ...settings, hooks: oldHook })],
    ["fault units", () => rmSync(bob.path("running-ntfy-bus.service"))],
    ["fault units", () => bob.write(unit, bob.read(unit).replace("ExecStart=", "ExecStart=/gone"))],
    ["fault leftovers", () => bob.write(".config/systemd/user/old.service", "ExecStart=bus-waker-daemon.sh")],
  ];
  for (const [trouble, damage] of damages) {
    damage();
    expect(await troubles(bob)).toEqual([trouble]);
    await bob.ok("setup");
  }
  expect(await troubles(bob)).toEqual([]);

  rmSync(bob.path("lingers"));
  bob.write("line.sh", "seg=$(bus-segment.sh)");
  bob.write(".claude/settings.json", { ...settings, disableAllHooks: true, statusLine: { command: "sh ~/line.sh" } });
  expect(await troubles(bob)).toEqual(["fault claude", "fault leftovers", "warn units"]);
});
