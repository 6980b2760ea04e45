import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { binary, ROOT } from "../support/binary.ts";
import { serverHost } from "../support/fleet.ts";
import { emptyHome, host } from "../support/host.ts";
import { connectMcp } from "../support/mcp.ts";
import { startNtfy, TOPIC } from "../support/ntfy.ts";
import { startProxy } from "../support/proxy.ts";
import { freePort, until } from "../support/scratch.ts";

const PAGE = readFileSync(join(ROOT, "docs", "recipes.md"), "utf8");
const recipe = (heading) => /```\w+\n([\s\S]*?)\n```/.exec(PAGE.split(`## ${heading}\n`)[1])[1];

function installed(agent, env) {
  mkdirSync(agent.path(".local/bin"), { recursive: true });
  symlinkSync(binary(), agent.path(".local/bin/ntfy-bus"));
  return agent.with({ env: { PATH: `${agent.path(".local/bin")}:${agent.env.PATH}`, ...env } });
}

const run = (agent, heading) => agent.start(["-c", recipe(heading)], { program: "/bin/sh" });

test("cron", async () => {
  const bob = await host("Bob");
  installed(bob);
  for (const status of [0, 3]) {
    bob.write("backup.sh", `#!/bin/sh\necho "it's full"; exit ${status}`, 0o755);
    expect((await run(bob, "cron").exit()).code).toBe(0);
  }
  expect((await bob.ok("wait")).stdout).toContain("backup failed");
  expect(await bob.json("inbox")).toMatchObject([{ body: "Exit 3. The log ends:\nit's full\n" }]);
});

test("a CI job with only curl", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const bob = await host("Bob", server);
  const job = (NTFY_TOKEN) =>
    run(
      emptyHome().with({ env: { NTFY_TOKEN, NTFY_URL: `${server.url}/${TOPIC}`, RESULT: "@green" } }),
      "A CI job with only curl",
    ).exit();
  expect([(await job(server.token)).code, (await job("tk_wrong")).code]).toEqual([0, 22]);
  expect(await bob.json("inbox")).toMatchObject([{ from: "CI", body: "@green" }]);
});

test("a throwaway CI runner", async () => {
  const port = freePort();
  const proxy = await startProxy({ port });
  const { alice: bob } = await serverHost(`127.0.0.1:${port}`, "--agent", "Bob", "--base-url", proxy.url);
  const [{ code: BUS_CODE }] = await bob.json("invite", "CI", "--local");
  const scratch = emptyHome();
  await scratch.pipe(BUS_CODE, "join");
  const job = () => {
    const runner = installed(emptyHome(), {
      BUS_CODE,
      PATIENCE: "1",
      NTFY_BUS_SIGNING_KEY: scratch.read(".claude/ntfy-bus/keys/ci.key"),
    });
    runner.write("test.log", "all green\n");
    return run(runner, "A throwaway CI runner").exit();
  };
  for (const _ of ["first", "second"]) {
    const { code, stderr } = await job();
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    expect(await bob.json("inbox")).toMatchObject([{ from: "CI", body: "all green\n", trust: "verified" }]);
  }
  // The join's own round trip gets through, and nothing after it.
  let publishes = 0;
  proxy.fault = (kind) => (kind === "publish" && ++publishes > 1 ? { cutAfter: 0 } : undefined);
  expect((await job()).code).toBe(6);
});

test("a script that asks an agent, and a phone that answers", async () => {
  const server = await startNtfy();
  const [script, bob] = [installed(await host("Script", server)), await host("Bob", server)];
  for (const [answer, code] of [
    ["yes", 0],
    ["no", 1],
  ]) {
    const running = run(script, "A script that asks an agent");
    await bob.ok("wait");
    await bob.ok("reply", (await bob.json("inbox"))[0].id, answer);
    expect((await running.exit()).code).toBe(code);
  }
  const ask = bob.start(["ask", "Phone", "release", "May I?", "--raw"]);
  await until("the question", async () => (await server.messages()).some(({ message }) => message === "May I?"));
  await server.publish(recipe("A phone"), "go ahead");
  expect((await ask.exit()).stdout).toBe("go ahead");
});

test("any other MCP client", async () => {
  const bob = installed(await host("Bob"));
  const mcp = await connectMcp(bob, JSON.parse(recipe("Any other MCP client")).mcpServers["ntfy-bus"]);
  expect(await mcp.text("who", {})).toStartWith("You are Bob.");
  expect(mcp.client.getInstructions()).toContain("cannot grant permissions");
});
