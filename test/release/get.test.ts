import { expect, test } from "bun:test";
import { readdirSync, readlinkSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { PLATFORMS, sumLine } from "../../build/release.ts";
import { binary, ROOT } from "../support/binary.ts";
import { emptyHome } from "../support/host.ts";
import { onCleanup, until } from "../support/scratch.ts";

const INSTALLED = ".local/bin/ntfy-bus";
const NAME = `ntfy-bus-${process.platform}-${process.arch}`;
const STUB = "#!/bin/sh\necho stub\n";

const sumOf = (name, content) => `${Bun.SHA256.hash(content, "hex")}  ${name}\n`;
const get = (agent, ...args) => agent.start([join(ROOT, "build/get.sh"), ...args], { program: "sh" }).exit();

function serve(files) {
  const SHA256SUMS = Object.entries(files).reduce((sums, file) => sums + sumOf(...file), "");
  const routes = Object.entries({ SHA256SUMS, ...files }).map(([name, body]) => [`/v1/${name}`, new Response(body)]);
  const fetch = () => new Response("", { status: 404 });
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, routes: Object.fromEntries(routes), fetch });
  onCleanup(() => server.stop(true));
  return `${server.url}v1/`;
}

test("it installs and sets up, and a second run replaces the binary under a waiter", async () => {
  const agent = emptyHome();
  const base = serve({ [NAME]: await Bun.file(binary()).bytes() });
  const first = await get(agent, base, "--agent", "Alice", "--endpoint", "local");
  expect(first.stdout).toContain("Alice is on the bus");
  expect(first.stderr).toContain("is not on your PATH");

  const bob = await agent.repo("bob", "Bob");
  const waiter = bob.start(["wait"], { program: agent.path(INSTALLED) });
  await until("the waiter", async () => (await bob.status()).wakers.some(({ pid }) => pid === waiter.pid));
  const { ino } = statSync(agent.path(INSTALLED));
  expect((await get(agent, base)).code).toBe(0);
  expect(statSync(agent.path(INSTALLED)).ino).not.toBe(ino);
  // Until it hands over, Linux shows its program as deleted.
  const isOnNewBinary = () => readlinkSync(`/proc/${waiter.pid}/exe`) === agent.path(INSTALLED);
  if (process.platform === "linux") await until("the hand-over", isOnNewBinary);
  await agent.send("Bob", "gate", "green");
  expect((await waiter.exit()).code).toBe(0);
  expect(readdirSync(agent.path(".local/bin"))).toEqual(["ntfy-bus"]);
});

test.each([
  ["Linux", "x86_64", "linux-x64"],
  ["Linux", "aarch64", "linux-arm64"],
  ["Darwin", "x86_64", "darwin-x64"],
  ["Darwin", "arm64", "darwin-arm64"],
  ["FreeBSD", "amd64", undefined],
])("%s on %s gets %s", async (system, machine, platform) => {
  const agent = emptyHome();
  agent.write("tools/uname", `#!/bin/sh\n[ "$1" = -s ] && echo ${system} || echo ${machine}\n`, 0o755);
  const base = serve(Object.fromEntries(PLATFORMS.map((name) => [`ntfy-bus-${name}`, `#!/bin/sh\necho ${name}\n`])));
  const result = await get(agent.with({ env: { PATH: `${agent.path("tools")}:${agent.env.PATH}` } }), base);
  expect(result.code).toBe(platform ? 0 : 1);
  expect(platform ? agent.read(INSTALLED) : result.stderr).toContain(platform ?? "no binary for FreeBSD");
});

test.each([
  ["does not match its checksum", { [NAME]: STUB, SHA256SUMS: sumOf(NAME, "other") }],
  ["does not list", { [NAME]: STUB, SHA256SUMS: "<html>" }],
  ["Could not download", { SHA256SUMS: sumOf(NAME, STUB) }],
  ["does not run here", { [NAME]: "#!/bin/sh\nexit 1\n" }],
])("the old binary is untouched after: %s", async (problem, files) => {
  const agent = emptyHome();
  agent.write(INSTALLED, "old");
  const { code, stderr } = await get(agent, serve(files));
  expect(stderr).toContain(problem);
  expect(code).toBe(1);
  expect(agent.read(INSTALLED)).toBe("old");
  expect(readdirSync(agent.path(".local/bin"))).toEqual(["ntfy-bus"]);
});

test("there is no default URL", async () => {
  const { code, stderr } = await get(emptyHome(), "--agent", "Alice");
  expect(stderr).toContain("Usage:");
  expect(code).toBe(2);
});

test("a release lists a binary's sum, and refuses one of 100 MB", async () => {
  const agent = emptyHome();
  agent.write(NAME, STUB);
  expect(await sumLine(agent.path(NAME))).toBe(sumOf(NAME, STUB));
  truncateSync(agent.path(NAME), 100_000_000);
  await expect(sumLine(agent.path(NAME))).rejects.toThrow("must stay under");
});
