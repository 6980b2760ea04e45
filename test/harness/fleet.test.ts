import { expect, test } from "bun:test";
import { binary } from "../support/binary.ts";
import { serverHost } from "../support/fleet.ts";
import { emptyHome } from "../support/host.ts";
import { launch } from "../support/process.ts";
import { until } from "../support/scratch.ts";
import { NOTICE, openClaude } from "./support/claude.ts";
import { SYSTEM_PATH } from "./support/isolation.ts";

async function run(...command) {
  const { code, stderr } = await launch(command, { env: { PATH: SYSTEM_PATH } }).exit();
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
}

/** A second network namespace, wired to this one by a private link with Tailscale-like addresses. */
async function secondMachine() {
  const holder = launch(["unshare", "--net", "sh", "-c", "echo ready; exec sleep 600"], { env: { PATH: SYSTEM_PATH } });
  await holder.prints("ready");
  const enter = ["nsenter", `--net=/proc/${holder.pid}/ns/net`];
  await run("ip", "link", "add", "here", "type", "veth", "peer", "name", "there", "netns", String(holder.pid));
  await run("sh", "-c", "ip addr add 100.64.0.1/24 dev here && ip link set here up");
  await run(...enter, "sh", "-c", "ip addr add 100.64.0.2/24 dev there && ip link set there up && ip link set lo up");
  return enter;
}

test("init, invite and join put a second machine's idle Claude Code on the bus, and revoke takes it off", async () => {
  const enter = await secondMachine();
  const { alice } = await serverHost("100.64.0.1:2586");
  const { stdout: code } = await alice.ok("invite", "Bob");
  const bob = await emptyHome().repo("project");
  bob.write(".claude.json", "{}");
  const join = await launch([...enter, binary(), "join"], { env: bob.env, cwd: bob.cwd, stdin: code }).exit();
  expect(join.stdout).toContain("Bob is on the bus");

  const claude = await openClaude(bob, { prefix: enter, modelHost: "100.64.0.1" });
  await alice.send("Bob", "welcome", "across the link");
  await claude.model.hears("│ across the link");

  await alice.ok("invite", "--revoke", "Bob");
  await alice.send("Bob", "secret", "after the revocation");
  await claude.shows("BUS: ⏚ DOWN");
  await until("the refusal", async () => (await bob.status()).capture.error?.includes("401"));
  expect([(await bob.status()).unread, claude.model.heard(NOTICE).length]).toEqual([0, 1]);
});
