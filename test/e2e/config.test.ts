import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseConfig } from "../../src/config/schema.ts";
import { ROOT } from "../support/binary.ts";
import { CONFIG, emptyHome, host } from "../support/host.ts";
import { freePort } from "../support/scratch.ts";

const example = (name) => readFileSync(join(ROOT, name), "utf8");

function homeWith(config) {
  const home = emptyHome();
  home.write(CONFIG, config);
  return home;
}

test("a config written for the shell version loads unedited", async () => {
  const endpoint = `http://127.0.0.1:${freePort()}`;
  const home = homeWith({
    _comment: "Unknown keys are ignored.",
    agent_id: "Bob",
    endpoint: `${endpoint}/`,
    topic: "fleet",
    auth_env: { username: "NTFY_USERNAME", password: "NTFY_PASSWORD" },
    recipient_filters: ["Bob", "ALL"],
    inbox_jsonl: "~/.claude/ntfy-inbox.jsonl",
    per_repo_identity_allowed: false,
    waker: {
      mode: "auto",
      systemd_unit: "bus-waker.service",
      pidfile: "~/.claude/ntfy-bus.waker.pid",
      cmdline_match: "bus-waker-(daemon|loop)",
      wakelog: "~/.claude/ntfy-bus.wake.log",
      seen_ids: "~/.claude/ntfy-bus.seen-ids",
      noise_senders: "gate|uptime|backup|nightly|cron|mirror|ansible|nocodb|bot|kuma",
      startup_tail: 200,
      notify_hook: "",
    },
    statusline: { enabled: true, show_when_down: true, label: "BUS", icon_armed: "⏻", icon_down: "⏚" },
  });
  home.write(".env", "export NTFY_USERNAME=fleet\nexport NTFY_PASSWORD='secret'\n");
  const before = home.read(CONFIG);
  expect(await home.status()).toMatchObject({ name: "Bob", endpoint, topic: "fleet", locked: true });
  expect(home.read(CONFIG)).toBe(before);
});

test.each([
  ["agent_id", { agent_id: "ALL" }, "Make it a name"],
  ["endpoint", { endpoint: "127.0.0.1" }, "a URL such as"],
  ["endpoint", { endpoint: "http://me:hunter2@127.0.0.1" }, "no login"],
  ["topic", { topic: "a/b" }, "letters, digits"],
  ["auth_env.password", { auth_env: { password: "hunter2!" } }, "the name of a variable"],
  ["waker", { waker: "auto" }, "an object"],
  ["waker.startup_tail", { waker: { startup_tail: "many" } }, "a number"],
  ["statusline.enabled", { statusline: { enabled: "no" } }, "true or false"],
  ["recipient_filters", { recipient_filters: ["Bob.*"] }, "regular expression syntax"],
  ["waker.noise_senders", { waker: { noise_senders: "^(cron|bot)$" } }, "regular expression syntax"],
])("a bad %s is reported with the file and the fix: %j", async (key, config, fix) => {
  const home = homeWith({ agent_id: "Bob", ...config });
  const { code, stderr } = await home.run("status");
  expect(code).toBe(3);
  expect(stderr).toContain(`${home.path(CONFIG)}: ${key} is not valid.`);
  expect(stderr).toContain(fix);
  expect(stderr).not.toContain("hunter2");
});

test.each(['{"agent_id": "Bob",}', '{"agent_id": hunter2}', "{“agent_id”: “Bob”}"])(
  "broken JSON is reported and left alone: %s",
  async (source) => {
    const home = homeWith(source);
    for (const command of ["status", "setup"]) {
      const { code, stderr } = await home.run(command);
      expect(code).toBe(3);
      expect(stderr).toContain(`${home.path(CONFIG)} is not valid JSON`);
      expect(stderr).not.toContain("hunter2");
    }
    expect(home.read(CONFIG)).toBe(source);
  },
);

test("a missing config points to setup", async () => {
  const { code, stderr } = await emptyHome().run("inbox");
  expect({ code, stderr }).toEqual({ code: 3, stderr: expect.stringContaining("Run `ntfy-bus setup`") });
});

test("a BOM, CRLF and blank lines are read, and setup keeps the BOM and CRLF", async () => {
  const home = homeWith('\uFEFF\r\n{\r\n\r\n  "agent_id": "Zoë"\r\n}\r\n\r\n');
  expect((await home.status()).name).toBe("Zoë");
  await home.ok("setup", "--topic", "fleet");
  expect(await home.status()).toMatchObject({ name: "Zoë", topic: "fleet" });
  expect(home.read(CONFIG)).toStartWith("\uFEFF");
  expect(home.read(CONFIG)).not.toMatch(/[^\r]\n/);
});

test("the host example loads, and has every key at its default", async () => {
  const source = example("config.example.json");
  const defaults = parseConfig('{"agent_id": "MyAgent", "endpoint": "local", "topic": "agent-bus"}', "");
  const written = JSON.parse(source);
  expect(parseConfig(source, "")).toEqual(defaults);
  expect(Object.keys(written)).toEqual(Object.keys(defaults));
  for (const key of ["auth_env", "waker", "statusline"]) {
    expect(Object.keys(written[key])).toEqual(Object.keys(defaults[key]));
  }
  expect(await homeWith(source).status()).toMatchObject({ name: "MyAgent", endpoint: "local" });
});

test("the repo example receives mail once it is approved", async () => {
  const home = await host("Host", undefined, { per_repo_identity_allowed: true });
  const repo = await home.repo("repo");
  home.write(`repo/${CONFIG}`, example("config.repo-local.example.json"));
  await repo.ok("trust");
  await home.send("MyRepoAgent", "gate", "green");
  expect(await repo.json("inbox")).toMatchObject([{ from: "Host", body: "green" }]);
});

test("credentials with no endpoint are not taken for the local bus", async () => {
  const bob = emptyHome();
  bob.write(CONFIG, { agent_id: "Bob", endpoint: "", auth_env: { token: "T" } });
  const result = await bob.run("send", "Ann", "s", "b");
  expect([result.code, result.stderr]).toEqual([3, expect.stringContaining("no endpoint")]);
});
