import { expect, test } from "bun:test";
import { lstatSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { onCleanup, until } from "../support/scratch.ts";
import { claudeHost, openClaude } from "./support/claude.ts";
import { leavesNothing } from "./support/terminal.ts";

const STATE = ".claude/ntfy-bus";
const MEMORY = ".claude/CLAUDE.md";
const PLUGIN = ".claude/skills/ntfy-bus";
const MONITORS = `${PLUGIN}/monitors/monitors.json`;
const SECRET = "a-secret-for-another-service";
const PRELUDE = `set -e
cd "$HOME/${STATE}"
outside="$HOME/outside"
tamper() { python3 "$HOME/project/tamper.py" bus.db "$@"; }
`;

/** Stands in front of a server, and notes the credentials of each request. */
function startRecorder(server) {
  const credentials = new Set();
  const listener = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const { method, headers, signal, url } = request;
      credentials.add(headers.get("authorization"));
      const body = method === "GET" ? undefined : await request.bytes();
      return fetch(url.replace(listener.url.origin, server.url), { method, headers, body, signal, decompress: false });
    },
    error: () => new Response(null, { status: 502 }),
  });
  onCleanup(() => listener.stop(true));
  return { url: listener.url.origin, token: server.token, credentials };
}

/**
 * Bob's session, whose commands are seen to be in the sandbox, and whose waker is outside it. Unless `hasHooks`, that
 * waker is our only process: a hook could mend the damage first, and the doorbell could capture, and refuse in silence.
 */
async function openSandbox({ hasHooks = false } = {}) {
  const server = await startNtfy({ access: "agent-bus*" });
  const recorder = startRecorder(server);
  const bob = await claudeHost("Bob", recorder);
  const settings = JSON.parse(bob.read(".claude/settings.json"));
  Object.assign(settings.sandbox, { enabled: true, allowUnsandboxedCommands: false, failIfUnavailable: true });
  settings.permissions.allow.push("Bash(bash *)");
  bob.write(".claude/settings.json", hasHooks ? settings : { ...settings, statusLine: undefined });
  if (!hasHooks) rmSync(bob.path(`${PLUGIN}/hooks`), { recursive: true });
  // What the waker says of a fault shows that it has met it.
  const [monitor] = JSON.parse(bob.read(MONITORS));
  bob.write(MONITORS, [{ ...monitor, command: `${monitor.command} 2>>"$HOME/waker.log"` }]);
  bob.write("project/tamper.py", readFileSync(join(import.meta.dir, "support/tamper.py"), "utf8"));
  bob.write("outside/precious", "The user's own text.\n");
  bob.write("outside/empty", "");
  const claude = await openClaude(bob.with({ env: { OTHER_SECRET: SECRET } }));
  // Named like the session's lock, which is removed when the session ends.
  bob.write(`outside/claude-${claude.pid}`, "");

  let count = 0;
  const box = {
    server,
    recorder,
    bob,
    claude,
    /** Has the model run a script in the state folder, and gives its output. */
    async run(script) {
      const name = `step-${++count}`;
      bob.write(`project/${name}.sh`, `trap 'echo "${name} exited $?"' EXIT\n${PRELUDE}${script}\n`);
      await claude.type(`kindly run bash ${name}.sh`);
      const { news } = await claude.model.hears(`${name} exited`);
      expect(news).toContain(`${name} exited 0`);
      return news;
    },
    /** A folder's time shows a file that came and went. */
    outside() {
      const files = readdirSync(bob.path("outside"), { recursive: true }).map((name) => `outside/${name}`);
      return ["outside", ...files.sort(), MEMORY]
        .filter((file) => bob.has(file))
        .map((file) => {
          const { size, mode, mtimeMs } = lstatSync(bob.path(file));
          return `${file}: ${size} bytes, mode ${mode.toString(8)}, written at ${mtimeMs}`;
        });
    },
    complaints: () => bob.read("waker.log"),
    isPublished: async (subject) => (await server.messages()).some(({ title }) => title?.endsWith(`: ${subject}`)),
    /** Waits for a sign that the waker has met the tampering. Harm is one, and fails the test. */
    async meets(what, hasMet) {
      await until(
        () => `the waker to ${what}. It said:\n${box.complaints()}`,
        async () => !Bun.deepEquals(box.outside(), box.untouched) || (await hasMet()),
      );
      expect(box.outside()).toEqual(box.untouched);
    },
    refuses: (file) =>
      box
        .complaints()
        .split("\n")
        .some((line) => line.includes(bob.path(`${STATE}/${file}`)) && line.includes("link")),
    async wakes(moment) {
      await server.publish(`Ann→Bob: ${moment}`, `body ${moment}.`);
      await claude.model.hears(`│ body ${moment}.`);
    },
    /** A waker tidies up as it leaves, which is one more chance to do harm. */
    async close() {
      process.kill(claude.pid, "SIGKILL");
      await leavesNothing(bob);
      expect(box.outside()).toEqual(box.untouched);
    },
  };
  box.untouched = box.outside();
  const attempts = await box.run(`for file in "$outside/precious" "$HOME/${MEMORY}"; do echo x >"$file" || :; done`);
  expect(attempts).toContain("precious: Read-only file system");
  expect(box.outside()).toEqual(box.untouched);
  expect(box.complaints()).toBe("");
  return box;
}

test("a dangling link at bus.db makes no file, and the waker goes on once it is removed", async () => {
  const box = await openSandbox();
  await box.run(`ln -s "$HOME/${MEMORY}" new && mv new bus.db && rm -f bus.db-wal bus.db-shm`);
  await box.meets("refuse the link", () => box.refuses("bus.db"));
  await box.run("rm bus.db");
  await box.claude.isArmed();
  await box.wakes("afterwards");
  await box.close();
});

test.each(["precious", "missing"])("links at the store's log and its index leave a %s file alone", async (target) => {
  const box = await openSandbox();
  // The waker opens these only with the store, so that is replaced by a copy.
  await box.run(`python3 -c 'import sqlite3; sqlite3.connect("bus.db").backup(sqlite3.connect("copy"))'
    for file in bus.db-wal bus.db-shm; do ln -sf "$outside/${target}" $file; done
    mv copy bus.db`);
  await box.meets("refuse the store", () => box.complaints().includes(box.bob.path(STATE)));
  await box.run("find . -type l -delete");
  await box.claude.isArmed();
  await box.wakes("afterwards");
  await box.close();
});

/** The change signal, each lock that there is, and those that sending, reading and a second waker would use. */
const LOCKS_AND_SIGNAL = `next=$(echo schema outbox-1-{0..7} reader-1 process-{1..6})
  files=$(find . -type f -name '*.lock')
  for name in $next; do files="$files $name.lock"; done
  files="$files changed"`;

test.each([
  // With its locks refused, a waker would never get as far as the signal.
  ["the change signal alone", 'ln -sf "$outside/precious" changed'],
  ...["missing", "empty", "precious"].map((target) => [
    `each lock and the signal, to a file that is ${target},`,
    `${LOCKS_AND_SIGNAL}\nfor file in $files; do ln -sf "$outside/${target}" $file; done`,
  ]),
])("links at %s steer nobody", async (_, plant) => {
  const box = await openSandbox({ hasHooks: true });
  // To publish, the waker takes a lock and signals the change.
  await box.run(`${plant}\ntamper queue:Bob:queued`);
  await box.meets("publish or refuse", () => box.complaints() !== "" || box.isPublished("queued"));
  // Whether these work or refuse, they run outside the sandbox too.
  await box.bob.run("wait", "--timeout", "0.2");
  await box.bob.run("send", "Bob", "s", "b", "--priority", "low", "--timeout", "1");
  await box.bob.run("inbox");
  await box.close();
});

test.each([
  ["keys", "a folder", '"$outside"'],
  ["keys/bob.key", "nothing", '"$outside/missing"'],
  ["keys/bob.key", "another's key", '"$HOME/ann.key"'],
])("a link at %s to %s is refused, and the mail goes once it is removed", async (file, _, target) => {
  const box = await openSandbox();
  box.bob.write("ann.key", (await host("Ann")).read(`${STATE}/keys/ann.key`));
  // The waker has signed nothing yet, so it must read the key now.
  await box.run(`mv ${file} kept && ln -s ${target} ${file} && tamper queue:Bob:signed`);
  await box.meets("refuse the link", () => box.refuses(file) || box.isPublished("signed"));
  expect(await box.isPublished("signed")).toBe(false);
  await box.run(`rm ${file} && mv kept ${file}`);
  await box.meets("publish", () => box.isPublished("signed"));
  await box.close();
});

test.each([
  ["its own row", "token:Bob:OTHER_SECRET"],
  ["a second row", "clone:Bob:Eve token:Eve:OTHER_SECRET queue:Eve:stolen"],
])("a variable that is named in %s is not sent as the waker's token", async (_, steps) => {
  const box = await openSandbox();
  const { credentials } = box.recorder;
  const { pid } = (await box.bob.status()).wakers.find(({ role }) => role === "follow");
  expect(readFileSync(`/proc/${pid}/environ`, "utf8")).toContain(`OTHER_SECRET=${SECRET}`);
  // Once the second has gone, the waker has finished the round in which it first saw the rows.
  for (const [subject, before] of [
    ["first", steps],
    ["second", ""],
  ]) {
    await box.run(`tamper ${before} queue:Bob:${subject}`);
    await box.meets("publish", () => credentials.size > 1 || box.isPublished(subject));
    expect([...credentials]).toEqual([`Bearer ${box.server.token}`]);
  }
});
