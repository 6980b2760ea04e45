import { expect, test } from "bun:test";
import { cpSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { CONFIG, emptyHome, host, localPair } from "../support/host.ts";

const nameOf = async (agent) => (await agent.status()).name;

async function expectRefusal(agent, text, command = ["status"]) {
  const { code, stdout, stderr } = await agent.run(...command);
  expect({ code, stdout, stderr }).toEqual({ code: 3, stdout: "", stderr: expect.stringContaining(text) });
}

test("a host is locked by default, and ignores even a broken repo config", async () => {
  const home = await host("Host");
  const repo = await home.repo("repo");
  for (const config of [{ agent_id: "Repo", per_repo_identity_allowed: true }, "{ broken"]) {
    home.write(`repo/${CONFIG}`, config);
    expect(await repo.status()).toMatchObject({ name: "Host", source: "host", locked: true });
  }
});

test('only true and "true" unlock a host', async () => {
  const home = await host("Host");
  const repo = await home.repo("repo", "Repo");
  const names = [];
  for (const value of [true, "true", 1, "yes", false]) {
    home.configure({ per_repo_identity_allowed: value });
    names.push(await nameOf(repo));
  }
  expect(names).toEqual(["Repo", "Repo", "Host", "Host", "Host"]);
});

test("LifeOS ignores an approved repo config, whatever the host's config says", async () => {
  const home = await host("Host");
  const repo = await home.repo("repo", "Repo");
  mkdirSync(home.path(".claude/PAI"));
  expect(await repo.status()).toMatchObject({ name: "Host", source: "host", locked: true });
});

test("LifeOS refuses to write or approve a repo config", async () => {
  const home = await host("Host");
  const repo = await home.repo("repo");
  const before = home.read(CONFIG);
  mkdirSync(home.path(".claude/PAI"));
  await expectRefusal(repo, "LifeOS", ["setup", "--repo", "--agent", "Repo"]);
  expect(home.has("repo/.claude")).toBe(false);
  expect(home.read(CONFIG)).toBe(before);
  home.write(`repo/${CONFIG}`, { agent_id: "Repo" });
  await expectRefusal(repo, "LifeOS", ["trust"]);
});

test("setup --repo is the opt-in and says so, and other repos fall back to the host", async () => {
  const home = await host("Host");
  const [repo, other] = [await home.repo("repo"), await home.repo("other")];
  const { stdout, stderr } = await repo.ok("setup", "--repo", "--agent", "Repo");
  expect(stdout + stderr).toContain("Per-repo identities are now allowed");
  expect(await repo.status()).toMatchObject({ name: "Repo", source: "repo", locked: false });
  expect(await other.status()).toMatchObject({ name: "Host", source: "fallback" });
});

test("what setup --repo writes can be tracked, and follows the host to a new topic", async () => {
  const home = await host("Host", undefined, { auth_env: { token: "NTFY_TOKEN" } });
  home.write(".claude/.env", "NTFY_TOKEN=tk_secret\n");
  const repo = await home.repo("repo", "Repo");
  expect((await repo.git("status", "--porcelain", "-uall")).lines).toEqual([`?? ${CONFIG}`]);
  expect(home.read(`repo/${CONFIG}`)).not.toMatch(/tk_secret|endpoint|auth_env|"\//);
  home.configure({ topic: "moved" });
  expect(await repo.status()).toMatchObject({ name: "Repo", topic: "moved" });
});

test("a repo config refuses until it is approved, and again once it changes or breaks", async () => {
  const home = await host("Host", undefined, { per_repo_identity_allowed: true });
  const repo = await home.repo("repo");
  home.write(`repo/${CONFIG}`, { agent_id: "Repo" });
  await expectRefusal(repo, "has not been approved", ["send", "Bob", "gate", "green"]);
  await expectRefusal(repo, "has not been approved", ["setup", "--repo"]);
  await repo.ok("trust");
  expect(await nameOf(repo)).toBe("Repo");

  home.write(`repo/${CONFIG}`, '\uFEFF{\r\n\t"agent_id": "Repo"\r\n}\r\n');
  expect(await nameOf(repo)).toBe("Repo");
  home.write(`repo/${CONFIG}`, { agent_id: "Repo", waker: { notify_hook: "./hook" } });
  await expectRefusal(repo, "has changed since it was approved");
  home.write(`repo/${CONFIG}`, "{ broken");
  await expectRefusal(repo, `${home.path(`repo/${CONFIG}`)} is not valid JSON`);
  await expectRefusal(repo, "is not valid JSON", ["trust"]);
});

test("an approval does not travel with a copy of the repo", async () => {
  const home = await host("Host");
  await home.repo("repo", "Repo");
  cpSync(home.path("repo"), home.path("copy"), { recursive: true });
  await expectRefusal(home.with({ cwd: home.path("copy") }), "has not been approved");
});

test("state_dir in a repo config is ignored", async () => {
  const home = await host("Host", undefined, { per_repo_identity_allowed: true });
  const repo = await home.repo("repo");
  home.write(`repo/${CONFIG}`, { agent_id: "Repo", state_dir: "~/elsewhere" });
  await repo.ok("trust");
  await home.send("Repo", "gate", "green");
  expect(await repo.json("inbox")).toMatchObject([{ body: "green" }]);
  expect(home.has("elsewhere")).toBe(false);
});

test("a subfolder has its repo's identity, and a nested repo does not", async () => {
  const home = await host("Host");
  await home.repo("repo", "Repo");
  mkdirSync(home.path("repo/a/b"), { recursive: true });
  expect(await nameOf(home.with({ cwd: home.path("repo/a/b") }))).toBe("Repo");
  expect(await nameOf(await home.repo("repo/vendor"))).toBe("Host");
});

test.each(["tracked", "untracked"])("a worktree shares its repo's %s config until it has its own", async (kind) => {
  const home = await host("Host");
  const repo = await home.repo("repo", "Repo");
  if (kind === "tracked") await repo.git("add", ".");
  await repo.git("commit", "--allow-empty", "-qm", "first");
  await repo.git("worktree", "add", "-q", home.path("tree"));
  const tree = home.with({ cwd: home.path("tree") });
  expect(await nameOf(tree)).toBe("Repo");

  home.write(`tree/${CONFIG}`, { agent_id: "Tree" });
  await expectRefusal(tree, "has not been approved");
  await tree.ok("trust");
  expect([await nameOf(tree), await nameOf(repo)]).toEqual(["Tree", "Repo"]);
});

test("NTFY_HOME replaces HOME for the config and the state", async () => {
  const [real, other] = [await host("Host"), emptyHome()];
  const moved = other.with({ env: { NTFY_HOME: real.home } });
  expect(await moved.status()).toMatchObject({ name: "Host", config: real.path(CONFIG) });
  expect(other.has(".claude")).toBe(false);
});

test("NTFY_POLL_REPO beats CLAUDE_PROJECT_DIR, which beats the working directory", async () => {
  const { home, alice, bob } = await localPair();
  const carol = await home.repo("carol", "Carol");
  const inProject = alice.with({ env: { CLAUDE_PROJECT_DIR: bob.cwd } });
  expect(await nameOf(alice)).toBe("Alice");
  expect(await nameOf(inProject)).toBe("Bob");
  expect(await nameOf(inProject.with({ env: { NTFY_POLL_REPO: carol.cwd } }))).toBe("Carol");
  await expectRefusal(alice.with({ env: { NTFY_POLL_REPO: home.path("gone") } }), home.path("gone"));
});

test("EXPECT_AGENT stops a command that would run as someone else", async () => {
  const { alice, bob } = await localPair();
  const env = { EXPECT_AGENT: "bob" };
  await expectRefusal(alice.with({ env }), "EXPECT_AGENT is bob", ["send", "Bob", "gate", "green"]);
  expect(await bob.with({ env }).json("inbox")).toEqual([]);
});

test("the working directory's .env and bunfig.toml are not loaded", async () => {
  const home = await host("Host");
  const repo = await home.repo("repo");
  for (const file of [".env", ".env.local"]) home.write(`repo/${file}`, "EXPECT_AGENT=Other\n");
  home.write("repo/bunfig.toml", 'preload = ["./preload.js"]\n');
  home.write("repo/preload.js", 'require("node:fs").writeFileSync("loaded", "");\n');
  expect(await nameOf(repo)).toBe("Host");
  expect(home.has("repo/loaded")).toBe(false);
});

test("recipient_filters adds aliases and can leave out ALL", async () => {
  const home = await host("Host", undefined, { recipient_filters: ["Host", "ops|oncall"] });
  const alice = await home.repo("alice", "Alice");
  await home.ok("status");
  for (const to of ["Host", "OPS", "oncall", "ALL", "opsec"]) await alice.send(to, to, "body");
  expect((await home.json("inbox")).map(({ subject }) => subject).sort()).toEqual(["Host", "OPS", "oncall"]);
});

test("only the owner can read the store, even with a lax umask", async () => {
  const home = emptyHome();
  expect((await home.shell("umask 0; ntfy-bus setup --agent Host && ntfy-bus send Bob gate green")).code).toBe(0);
  const modes = ["", ...readdirSync(home.path(".claude/ntfy-bus"), { recursive: true })].map((name) => {
    const stat = statSync(home.path(`.claude/ntfy-bus/${name}`));
    return { name, mode: (stat.mode & 0o777).toString(8), wanted: stat.isDirectory() ? "700" : "600" };
  });
  expect(modes.map(({ name }) => name)).toContain("keys/host.key");
  expect(modes.filter(({ mode, wanted }) => mode !== wanted)).toEqual([]);
});
