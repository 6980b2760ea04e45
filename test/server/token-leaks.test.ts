import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { CONFIG, emptyHome, host } from "../support/host.ts";
import { PASSWORD, startNtfy } from "../support/ntfy.ts";
import { observe } from "../support/observer.ts";
import { onTerminal } from "../support/terminal-run.ts";

const closed = async () => observe(await startNtfy({ access: "agent-bus*" }));
const open = async () => observe(await startNtfy());
const moveTo = (server, ...flags) => ["setup", "--endpoint", server.url, "--no-service", ...flags];

test("a new server gets the old credentials only with --keep-credentials", async () => {
  const [first, other] = [await closed(), await closed()];
  const alice = await host("Alice", first);
  const before = alice.read(CONFIG);
  const { code, stderr } = await alice.run(...moveTo(other));
  expect([code, other.secrets(), alice.read(CONFIG)]).toEqual([5, [], before]);
  expect(stderr).toMatch(/Nothing was changed.*--keep-credentials/);

  await alice.ok(...moveTo(other, "--keep-credentials"));
  expect(other.secrets()).toEqual([`Bearer ${first.token}`]);
});

test("the variable that the refusal names gives the new server a token of its own", async () => {
  const [first, other] = [await open(), await closed()];
  const alice = await host("Alice", { ...first, token: "tk_first" });
  const [variable] = /NTFY_BUS_TOKEN_\w+/.exec((await alice.run(...moveTo(other))).stderr);
  alice.write(".claude/.env", `NTFY_TOKEN=tk_first\n${variable}=${other.token}\n`);
  await alice.ok(...moveTo(other));
  expect(other.secrets()).toEqual([`Bearer ${other.token}`]);
});

test.each([
  ["y", 0, 1],
  ["\r", 5, 0],
])("on a terminal, the answer %j decides", async (answer, code, secrets) => {
  const [first, other] = [await closed(), await closed()];
  const terminal = onTerminal(await host("Alice", first), moveTo(other, "--agent", "Alice"));
  await terminal.answer(`Send the credentials for ${first.url} to ${other.url}`, answer);
  expect([await terminal.child.exited, other.secrets().length]).toEqual([code, secrets]);
});

test("credentials that a host has left behind go to no later server, by any way", async () => {
  const [first, second, third] = [await closed(), await open(), await open()];
  const alice = emptyHome();
  alice.write(".claude/.env", `NTFY_USERNAME=fleet\nNTFY_PASSWORD='${PASSWORD}'\n`);
  await alice.ok(...moveTo(first, "--agent", "Alice", "--swap-password"));
  await alice.ok(...moveTo({ url: "local" }));
  expect((await alice.ok(...moveTo(second))).stdout).toContain(`credentials for ${first.url} are not sent`);
  await alice.ok("setup", "--no-service");
  await alice.ok(...moveTo(third));
  await (await alice.repo("repo")).ok(...moveTo(second, "--repo"));
  await alice.send("Bob", "gate", "green");
  expect([second.secrets(), third.secrets()]).toEqual([[], []]);

  await alice.ok(...moveTo(first));
});

test("a repo's token never goes to the host's server, nor the host's to the repo's", async () => {
  const [hosts, repos, third] = [await open(), await closed(), await open()];
  const home = await host("Host", hosts);
  home.write(".claude/.env", `NTFY_TOKEN=${repos.token}\n`);
  await home.ok("setup", "--no-service");
  await (await home.repo("repo")).ok(...moveTo(repos, "--repo", "--agent", "Repo"));
  await home.ok(...moveTo(hosts));
  await (await home.repo("other")).ok(...moveTo(third, "--repo"));
  await home.send("Bob", "gate", "green");
  expect([hosts.secrets(), third.secrets(), JSON.parse(home.read(CONFIG)).auth_env]).toEqual([[], [], undefined]);
  expect(repos.secrets()).toEqual([`Bearer ${repos.token}`]);
});

test("a token that is added after a refusal is taken up by a plain setup", async () => {
  const server = await closed();
  const alice = emptyHome();
  expect((await alice.run(...moveTo(server, "--agent", "Alice"))).code).toBe(5);
  alice.write(".claude/.env", `NTFY_TOKEN=${server.token}\n`);
  await alice.ok("setup", "--no-service");
});

test("a repo with a server of its own can swap its password, as doctor advises", async () => {
  const server = await closed();
  const repo = await (await host("Host")).repo("repo");
  repo.write(".claude/.env", `NTFY_USERNAME=fleet\nNTFY_PASSWORD='${PASSWORD}'\n`, 0o600);
  await repo.ok(...moveTo(server, "--repo"));
  const [, remedy] = /`ntfy-bus (setup[^`]*--swap-password)`/.exec((await repo.run("doctor")).stdout);
  await repo.ok(...remedy.split(" "), "--no-service");
  server.seen.length = 0;
  await repo.send("Bob", "gate", "green");
  expect(server.secrets()).toEqual([expect.stringMatching(/^Bearer tk_/)]);
});

test.each([[[]], [["--repo"]]])("setup %j refuses to send a token as plain HTTP", async (flags) => {
  const repo = await (await host("Host")).repo("repo");
  repo.write(".claude/.env", "NTFY_TOKEN=tk_secret\n");
  const plan = (...more) => repo.run(...moveTo({ url: "http://lan.invalid" }, "--dry-run", ...flags, ...more));
  const { code, stderr } = await plan();
  expect([code, stderr]).toEqual([2, expect.stringContaining("--allow-http")]);
  expect((await plan("--allow-http")).stdout).toContain('auth_env = {"token":"NTFY_TOKEN"}');
});

test("a forged row cannot choose the variable that is sent as the token", async () => {
  const server = await closed();
  const home = await host("Host", server);
  const repo = await home.repo("repo", "Repo");
  await server.stop();
  expect((await repo.run("send", "Bob", "gate", "green", "--timeout", "0")).code).toBe(6);
  await server.start();
  const store = new Database(home.path(".claude/ntfy-bus/bus.db"));
  store.run(`UPDATE members SET profile = json_set(profile, '$.authEnv', json('{"token": "OTHER_SECRET"}'))`);
  store.close();
  await home.with({ env: { OTHER_SECRET: "not-for-the-bus" } }).ok("capture", "--once");
  expect(await server.messages()).toContainEqual(expect.objectContaining({ message: "green" }));
  expect(server.secrets()).toEqual([`Bearer ${server.token}`]);
});

test("a worktree with a server of its own does not get the credentials that its repo gains later", async () => {
  const [own, repos] = [await open(), await closed()];
  const repo = await (await host("Host")).repo("repo", "Main");
  await repo.git("commit", "--allow-empty", "-qm", "first");
  await repo.git("worktree", "add", "-q", repo.path("tree"));
  const tree = repo.with({ cwd: repo.path("tree") });
  await tree.ok(...moveTo(own, "--repo", "--agent", "Tree"));
  repo.write(".claude/.env", `NTFY_TOKEN=${repos.token}\n`);
  await repo.ok(...moveTo(repos, "--repo"));
  await tree.send("Bob", "gate", "green");
  expect(own.secrets()).toEqual([]);
});

test("a secret that is saved for services is for one server, and a wrong one does not replace it", async () => {
  const [hosts, repos] = [await closed(), await open()];
  const home = emptyHome();
  const shell = (agent, NTFY_TOKEN) => agent.with({ env: { NTFY_TOKEN } });
  await shell(home, hosts.token).ok("setup", "--endpoint", hosts.url);
  await shell(await home.repo("repo"), "tk_repo").ok("setup", "--repo", "--endpoint", repos.url, "--keep-credentials");
  expect((await shell(home, `tk_${"x".repeat(29)}`).run("setup")).stderr).toContain("Nothing was changed");
  hosts.seen.length = 0;
  await home.send("Bob", "gate", "green");
  expect(hosts.secrets()).toEqual([`Bearer ${hosts.token}`]);
});

test("credentials of which only a config knows are kept from a new server too", async () => {
  const other = await open();
  const alice = await host("Alice", undefined, { auth_env: { token: "NTFY_TOKEN" } });
  alice.write(".claude/.env", "NTFY_TOKEN=tk_earlier\n");
  await alice.ok(...moveTo(other));
  expect(other.secrets()).toEqual([]);
});

test("trust does not approve a repo that would send the host's token elsewhere, and doctor names one", async () => {
  const [hosts, other] = [await closed(), await open()];
  const home = await host("Host", hosts, { per_repo_identity_allowed: true });
  const repo = await home.repo("repo");
  home.write(`repo/${CONFIG}`, { agent_id: "Repo", endpoint: other.url, auth_env: { token: "NTFY_TOKEN" } });
  expect([(await repo.run("trust")).code, (await repo.run("inbox")).code, other.seen]).toEqual([3, 3, []]);
  await repo.ok("trust", "--keep-credentials");
  expect((await home.run("doctor")).stdout).toContain(`is sent to ${hosts.url} and to ${other.url}`);
});
