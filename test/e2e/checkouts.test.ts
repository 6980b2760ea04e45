import { expect, test } from "bun:test";
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { CONFIG, host } from "../support/host.ts";
import { until } from "../support/scratch.ts";
import { withManager } from "../support/services.ts";

const namesOf = (...agents) => Promise.all(agents.map(async (agent) => (await agent.status()).name));
const name = (agent, to) => agent.ok("setup", "--repo", "--agent", to, "--no-service");
const at = (agent, folder) => agent.with({ cwd: agent.path(folder) });

async function committed(home, folder, agent) {
  const repo = await home.repo(folder, agent);
  await repo.git("add", ".");
  await repo.git("commit", "--allow-empty", "-qm", "first");
  return repo;
}

async function worktree(repo, folder) {
  await repo.git("worktree", "add", "-q", repo.path(folder));
  return at(repo, folder);
}

async function bareRepo(gitDir, tracked) {
  const home = await host("Host");
  const origin = await home.repo("origin");
  if (tracked) home.write(`origin/${CONFIG}`, tracked);
  await origin.git("add", ".");
  await origin.git("commit", "--allow-empty", "-qm", "first");
  await home.git("clone", "-q", "--bare", "origin", gitDir);
  const bare = at(home, gitDir);
  return { home, bare, trees: [await worktree(bare, "project/one"), await worktree(bare, "project/two")] };
}

test.each([
  ["project/.bare", "project/one"],
  ["project/.bare", "project"],
  ["project/.git", "project"],
  ["project.git", "project/two"],
  ["project.git", "project.git"],
])("the worktrees of the bare repo %s share an identity that is set up in %s", async (gitDir, place) => {
  const { home, bare, trees } = await bareRepo(gitDir);
  await name(at(home, place), "Repo");
  expect(await namesOf(...trees, home)).toEqual(["Repo", "Repo", "Host"]);
  await bare.git("worktree", "remove", trees[0].cwd);
  const later = await worktree(bare, "later");
  await name(later, "Later");
  expect(await namesOf(trees[1], later)).toEqual(["Repo", "Later"]);
});

test("a bare repo's tracked config needs one approval", async () => {
  const { home, trees } = await bareRepo("project/.bare", { agent_id: "Repo" });
  home.write("project/.git", "gitdir: ./.bare\n");
  home.configure({ per_repo_identity_allowed: true });
  await trees[1].ok("trust");
  expect(await namesOf(...trees)).toEqual(["Repo", "Repo"]);
});

test("a submodule is a repo, and so are its worktrees", async () => {
  const home = await host("Host");
  const [lib, parent] = [await committed(home, "lib"), await committed(home, "parent", "Parent")];
  await parent.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", lib.cwd, "lib");
  const submodule = at(home, "parent/lib");
  await name(submodule, "Lib");
  expect(await namesOf(parent, submodule, await worktree(submodule, "tree"))).toEqual(["Parent", "Lib", "Lib"]);
});

test("each rename names the old name and how far it reaches", async () => {
  const home = await host("Host");
  const repo = await home.repo("mono", "Api");
  mkdirSync(home.path("mono/web"));
  expect((await name(at(home, "mono/web"), "Web")).stdout).toContain(`Api is renamed to Web, for all of ${repo.cwd}`);
  expect((await repo.ok("setup", "--agent", "Box")).stdout).toContain("Host is renamed to Box, for this host");
});

test("a worktree's own name is kept outside the work tree, with daemon files of its own", async () => {
  const home = await host("Host");
  const repo = await committed(home, "repo", "Repo");
  const [one, two] = [await worktree(repo, "one"), await worktree(repo, "two")];
  expect((await name(one, "W1")).stdout).toContain(`Repo is renamed to W1, for the worktree ${one.cwd} only`);
  expect([await namesOf(repo, one, two), (await one.git("status", "--porcelain")).stdout]).toEqual([
    ["Repo", "W1", "Repo"],
    "",
  ]);
  const daemons = [await repo.listen("daemon"), one.start(["daemon"])];
  await home.send("W1", "for one", "b");
  await until("its wake log", () => home.has(".claude/ntfy-bus.w1.wake.log"));
  expect(daemons.map(({ isRunning }) => isRunning)).toEqual([true, true]);

  await repo.git("worktree", "move", one.cwd, home.path("moved"));
  expect(await namesOf(at(home, "moved"))).toEqual(["W1"]);
  await name(at(home, "moved"), "Repo");
  expect(await namesOf(at(home, "moved"))).toEqual(["Repo"]);
});

test("a rename in the main checkout reaches a worktree that still has the old file", async () => {
  const repo = await committed(await host("Host"), "repo", "Repo");
  const tree = await worktree(repo, "tree");
  await name(repo, "Renamed");
  expect(await namesOf(tree)).toEqual(["Renamed"]);
});

test("doctor names two identities with one pidfile, and its remedy parts them", async () => {
  const home = await host("Host");
  const repo = await committed(home, "repo", "Repo");
  const tree = await worktree(repo, "tree");
  home.configure({ agent_id: "W1" }, tree.cwd);
  await tree.ok("trust");
  expect((await tree.run("doctor")).stdout).toMatch(/same waker.pidfile.*\n.*`ntfy-bus setup --repo`/);
  await tree.ok("setup", "--repo", "--no-service");
  await tree.ok("doctor");
  expect(await namesOf(repo, tree)).toEqual(["Repo", "W1"]);
});

test.each([
  ["does not point back", (home) => home.write("fake/.git", `gitdir: ${home.path("repo/.git/worktrees/tree")}\n`)],
  [
    "brings its own git folder",
    (home) => {
      home.write("fake/.git", "gitdir: own\n");
      home.write("fake/own/gitdir", home.path("fake/.git"));
      home.write("fake/own/commondir", home.path("repo/.git"));
    },
  ],
])("a folder that %s is no worktree", async (_, forge) => {
  const home = await host("Host");
  await worktree(await committed(home, "repo", "Repo"), "tree");
  forge(home);
  expect(await namesOf(at(home, "fake"))).toEqual(["Host"]);
});

test.each(["systemctl", "launchctl"])(
  "%s: doctor names a deleted repo's unit, and setup removes it",
  async (manager) => {
    const home = withManager(await host("Host"), manager);
    const [kept, gone] = [await home.repo("kept", "Kept"), await home.repo('a "b" & 100%', "Gone")];
    await gone.ok("setup", "--repo", "--capture", "timer");
    rmSync(gone.cwd, { recursive: true });
    const { code, stdout } = await home.run("doctor");
    expect([code, stdout]).toEqual([1, expect.stringContaining(`is for ${gone.cwd}, which is gone`)]);
    await home.ok("setup");
    await home.ok("doctor");
    expect((await kept.ok("doctor")).stdout).toMatch(/ntfy-bus-kept-\w+ is running/);
  },
);

test("as a service, the daemon waits for its config to be mended, and ends when its repo is gone", async () => {
  const home = await host("Host");
  const repo = await home.repo("repo", "Repo");
  home.configure({ require_verified: true }, repo.cwd);
  const daemon = home.with({ env: { NTFY_POLL_REPO: repo.cwd, NTFY_BUS_SERVICE: "1" } }).start(["daemon"]);
  await daemon.prints("has changed since it was approved");
  await repo.ok("trust");
  await until("it to capture", async () => (await repo.status()).capture.pid === daemon.pid);
  renameSync(repo.cwd, home.path("elsewhere"));
  expect((await daemon.exit()).code).toBe(3);
});

test("a name in a worktree's tracked file outlasts setup and restoring that file", async () => {
  const home = await host("Host");
  const tree = await worktree(await committed(home, "repo", "Repo"), "tree");
  home.configure({ agent_id: "W1" }, tree.cwd);
  await tree.ok("trust");
  await tree.ok("setup", "--repo", "--no-service");
  await tree.git("checkout", ".");
  expect(await namesOf(tree)).toEqual(["W1"]);
});

test("a bare repo's name outlasts the worktree in which it was approved", async () => {
  const { home, bare, trees } = await bareRepo("project/.bare");
  home.configure({ per_repo_identity_allowed: true });
  home.write(`project/one/${CONFIG}`, { agent_id: "Repo" });
  await trees[0].ok("trust");
  await name(at(home, "project"), "Every");
  expect(await namesOf(...trees)).toEqual(["Every", "Every"]);
  await bare.git("worktree", "remove", "--force", trees[0].cwd);
  expect(await namesOf(trees[1])).toEqual(["Every"]);
});

test("a worktree's name follows it, and goes with it", async () => {
  const home = await host("Host");
  const repo = await committed(home, "repo", "Repo");
  await name(await worktree(repo, "a/tree"), "W1");
  renameSync(home.path("a"), home.path("b"));
  const moved = at(home, "b/tree");
  expect((await moved.run("status")).stderr).toContain(`git worktree repair "${moved.cwd}"`);
  await repo.git("worktree", "repair", moved.cwd);
  expect(await namesOf(moved)).toEqual(["W1"]);
  await repo.git("worktree", "remove", moved.cwd);
  expect(await namesOf(await worktree(repo, "c/tree"))).toEqual(["Repo"]);
});

test("a worktree of a repo whose git folder is kept apart has that repo's name", async () => {
  const home = await host("Host");
  await home.git("init", "-q", "--separate-git-dir", "apart", "repo");
  expect(await namesOf(await worktree(await committed(home, "repo", "Repo"), "tree"))).toEqual(["Repo"]);
});
