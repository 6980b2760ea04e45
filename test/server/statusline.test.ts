import { expect, test } from "bun:test";
import { CONFIG, emptyHome, host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { launch } from "../support/process.ts";
import { until } from "../support/scratch.ts";

async function segment(agent, ...flags) {
  const { code, stdout, stderr } = await agent.run("statusline", ...flags);
  expect(stderr).toBe("");
  return [code, stdout];
}

test("armed needs a waker and a server, and counts are added when there are any", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  await bob.listen("capture");
  expect(await segment(bob)).toEqual([1, "BUS: ⏚ DOWN"]);
  await bob.with({ env: { NTFY_BUS_SESSION: "test:one" } }).listen("follow");
  expect(await segment(bob)).toEqual([0, "BUS: ⏻ armed"]);
  expect(await segment(bob, "--state")).toEqual([0, "armed\n"]);
  expect(await segment(bob.with({ env: { NTFY_BUS_SESSION: "test:two" } }), "--state")).toEqual([1, "down\n"]);

  await bob.send("Bob", "s", "b");
  await server.stop();
  await until("DOWN", async () => (await segment(bob))[0] === 1, 15_000);
  await bob.run("send", "Ann", "s", "b", "--timeout", "0");
  expect((await bob.ok("hook", "statusline")).stdout).toBe("BUS: ⏚ DOWN (1 unread, 1 queued)");
});

test("every key of the shell version is honoured", async () => {
  expect(await segment(emptyHome())).toEqual([2, ""]);
  const bob = await host("Bob", undefined, { statusline: { label: "Mail", icon_armed: "+", icon_down: "-" } });
  expect(await segment(bob)).toEqual([1, "Mail: - DOWN"]);
  bob.configure({ statusline: { show_when_down: false } });
  expect(await segment(bob)).toEqual([1, ""]);
  await bob.listen("wait");
  expect(await segment(bob)).toEqual([0, "Mail: + armed"]);
  bob.configure({ waker: { mode: "none" } });
  expect(await segment(bob)).toEqual([2, ""]);
  bob.configure({ waker: { mode: "auto" }, statusline: { enabled: false } });
  expect(await segment(bob, "--state")).toEqual([2, ""]);
  bob.write(CONFIG, "{");
  expect(await segment(bob)).toEqual([1, "BUS: ⏚ DOWN"]);
});

test("the pidfile and systemd modes ask about the daemon, and still need a capture", async () => {
  const waker = { mode: "pidfile", pidfile: "~/daemon.pid", cmdline_match: "nothing|sleep 6", systemd_unit: "mine" };
  const bob = await host("Bob", undefined, { waker });
  bob.write("daemon.pid", `${launch(["sleep", "600"]).pid}\n`);
  expect((await segment(bob))[0]).toBe(1);
  await bob.listen("capture");
  expect((await segment(bob))[0]).toBe(0);
  bob.write("daemon.pid", `${launch(["sleep", "500"]).pid}\n`);
  expect((await segment(bob))[0]).toBe(1);

  bob.configure({ waker: { mode: "systemd" } });
  await until("the capture to be back", async () => (await bob.status()).capture.state === "live");
  for (const [unit, code] of [
    ["mine", 0],
    ["other", 1],
  ]) {
    bob.write("bin/systemctl", `#!/bin/sh\n[ "$5" = ${unit} ]\n`, 0o755);
    expect((await segment(bob.with({ env: { PATH: bob.path("bin") } })))[0]).toBe(code);
  }
});
