import { expect, test } from "bun:test";
import { copyFileSync, readlinkSync, renameSync, rmSync } from "node:fs";
import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { until } from "../support/scratch.ts";
import { bash, claudeHost, NOTICE, openClaude, reader } from "./support/claude.ts";
import { leavesNothing, processesOf } from "./support/terminal.ts";

const PLUGIN = ".claude/skills/ntfy-bus";

/** The body reaches the model only if it was woken and could read with no prompt. */
async function wakes({ model }, server, moment, to = "Bob") {
  await server.publish(`Ann→${to}: ${moment}`, `body ${moment}.`);
  await model.hears(`│ body ${moment}.`);
}

function withoutMonitors(agent) {
  rmSync(agent.path(`${PLUGIN}/monitors`), { recursive: true });
}

test("arming and waiting cost no request, a wake and a read cost two, and nothing outlives /exit", async () => {
  const server = await startNtfy();
  const bob = await claudeHost("Bob", server);
  const claude = await openClaude(bob);
  await claude.shows("BUS: ⏻ armed");
  // Once the doorbell's silent test is over, every layer is in place.
  await until("the test ring", () => !bob.has(`.claude/ntfy-bus.private/sessions/claude-${claude.pid}.notice`));
  expect(claude.model.total).toBe(0);

  await wakes(claude, server, "idle");
  await claude.shows("● ok");
  await claude.type("/exit");
  await leavesNothing(bob);
  expect(claude.model.total).toBe(2);
});

test.each(["follow", "doorbell"])(
  "%s: a backlog at start-up is one wake, and later wakes outlast everything",
  async (role) => {
    const server = await startNtfy();
    const bob = await claudeHost("Bob", server);
    const installed = bob.path("ntfy-bus");
    copyFileSync(binary(), installed);
    expect((await bob.start(["setup"], { program: installed }).exit()).code).toBe(0);
    if (role === "doorbell") withoutMonitors(bob);
    for (let n = 1; n <= 50; n++) await server.publish(`Ann→Bob: backlog ${n}`, "waiting");
    const policy = (news) => (news.includes("50 unread") ? bash("ntfy-bus inbox --limit 50") : reader(news));
    const claude = await openClaude(bob, { role, policy });
    const { model } = claude;
    await model.hears('"backlog 1"');
    expect(model.heard(NOTICE).map(({ news }) => /\d+ unread/.exec(news)[0])).toEqual(["50 unread"]);

    const turn = Promise.withResolvers();
    model.policy = (news) => (news.includes("think long") ? turn.promise : reader(news));
    await claude.type("think long");
    await model.hears("think long");
    const midTurn = wakes(claude, server, "mid-turn");
    await until("the mail to arrive", async () => (await bob.status()).unread === 1);
    turn.resolve(bash("ntfy-bus status"));
    await midTurn;

    model.policy = (news) => (news.includes("think for ever") ? new Promise(() => {}) : reader(news));
    await claude.type("think for ever");
    await model.hears("think for ever");
    claude.press("Escape");
    await until("the turn to end", () => !claude.screen().includes("esc to interrupt"));
    claude.press("C-u");
    await wakes(claude, server, "after Esc");

    await claude.type("/compact");
    await claude.shows("Compacted");
    await wakes(claude, server, "after compact");

    await claude.type("/clear");
    await until("the screen to clear", () => !claude.screen().includes("after compact"));
    await wakes(claude, server, "after clear");

    bob.write("project/sub/file", "");
    await claude.type("kindly run cd sub && pwd");
    await model.hears("project/sub");
    await wakes(claude, server, "after cd");

    await server.stop();
    await server.start();
    await wakes(claude, server, "after a restart");

    copyFileSync(binary(), `${installed}.new`);
    renameSync(`${installed}.new`, installed);
    const wakers = processesOf(bob).filter(
      ({ command }) => /^[^-]*ntfy-bus.* (?:follow|ringer) $/.test(command) && !command.includes("bash"),
    );
    expect(wakers).toHaveLength(role === "follow" ? 2 : 1);
    await until("the handover", () => wakers.every(({ pid }) => readlinkSync(`/proc/${pid}/exe`) === installed));
    await wakes(claude, server, "after an upgrade");
    expect(model.heard(NOTICE)).toHaveLength(8);

    process.kill(claude.pid, "SIGKILL");
    await leavesNothing(bob);
  },
  180_000,
);

test("with no monitor and no doorbell, the next prompt asks the agent to run wait", async () => {
  const server = await startNtfy();
  const bob = await claudeHost("Bob", server);
  withoutMonitors(bob);
  const { hooks } = JSON.parse(bob.read(`${PLUGIN}/hooks/hooks.json`));
  bob.write(`${PLUGIN}/hooks/hooks.json`, { hooks: { ...hooks, FileChanged: undefined } });
  const policy = (news) => {
    if (news.includes("<status>completed")) return bash("ntfy-bus inbox");
    return news.includes("[bus-waker]") ? bash("ntfy-bus wait", { run_in_background: true }) : undefined;
  };
  const claude = await openClaude(bob, { role: null, policy });
  await until("the test ring to go unanswered", async () => (await bob.status()).capture.role === "deaf");
  await claude.shows("BUS: ⏚ DOWN");
  expect(claude.model.total).toBe(0);

  await claude.type("hello");
  await claude.isArmed("wait");
  await wakes(claude, server, "by wait");
});

test("of two sessions, the oldest wakes, then the one that used the bus last", async () => {
  const server = await startNtfy();
  const bob = await claudeHost("Bob", server);
  const [first, second] = [await openClaude(bob), await openClaude(bob)];
  await wakes(first, server, "one");
  await second.type("kindly run ntfy-bus send Ann hi there");
  await second.model.hears("published");
  await wakes(second, server, "two");
  expect([first, second].map(({ model }) => model.heard(NOTICE).length)).toEqual([1, 1]);

  process.kill(second.pid, "SIGKILL");
  await until("its wakers to end", async () => (await bob.status()).wakers.length === 1);
  await wakes(first, server, "three");
});

test("two repos have two identities, and a session keeps its own across a cd", async () => {
  const server = await startNtfy();
  const home = await claudeHost("Host", server);
  const [alice, bob] = [
    await openClaude(await home.repo("alice", "Alice")),
    await openClaude(await home.repo("bob", "Bob")),
  ];
  await wakes(alice, server, "for Alice", "Alice");
  await wakes(bob, server, "for Bob");
  expect([alice, bob].map(({ model }) => model.heard(NOTICE).length)).toEqual([1, 1]);

  await home.repo("alice/nested", "Nested");
  await alice.type("kindly run cd nested");
  await until("the cd", () => alice.model.requests.length === 4);
  await alice.type("kindly run ntfy-bus send Bob moved 'still Alice'");
  expect((await bob.model.hears("│ still Alice")).news).toContain("Alice → Bob");
});

test("sending and reading work inside the Bash sandbox", async () => {
  const server = await startNtfy({ access: "agent-bus*" });
  const [bob, ann] = [await claudeHost("Bob", server), await host("Ann", server)];
  const settings = JSON.parse(bob.read(".claude/settings.json"));
  Object.assign(settings.sandbox, { enabled: true, allowUnsandboxedCommands: false, failIfUnavailable: true });
  settings.permissions.allow.push("Bash(curl *)");
  bob.write(".claude/settings.json", settings);
  const claude = await openClaude(bob);
  await claude.type(`kindly run curl -sS --noproxy '*' ${server.url}/v1/health`);
  await claude.model.hears("curl: (7)");

  await wakes(claude, server, "sandboxed");
  await claude.type("kindly run ntfy-bus send Ann out 'of the sandbox'");
  await claude.model.hears("published");
  expect(await ann.json("inbox")).toMatchObject([{ body: "of the sandbox", trust: "verified" }]);
  expect((await bob.status()).unread).toBe(0);
});
