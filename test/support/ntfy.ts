import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getNtfy } from "./get-ntfy.ts";
import { launch } from "./process.ts";
import { freePort, scratchDir, until } from "./scratch.ts";

export const TOPIC = "agent-bus";
export const PASSWORD = "p#ss w0rd";
const TOKEN = `tk_${"test".repeat(7)}0`;
const passwordHash = Bun.password.hashSync(PASSWORD, { algorithm: "bcrypt", cost: 10 }).replace("$2b$", "$2a$");

export function answers(url, log = () => "") {
  const isUp = () =>
    fetch(`${url}/v1/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  return until(() => `${url} to answer: ${log()}`, isUp);
}

/**
 * A real ntfy on a free loopback port, with a WAL cache and its rate limits lifted.
 * `access`: a topic pattern; turns auth on for the user `fleet`. `isLimited`: keep the stock limits.
 * `config`: more server.yml keys, where `undefined` removes one.
 */
export async function startNtfy({ access, isLimited = false, config = {} } = {}) {
  const dir = scratchDir("ntfy");
  const port = freePort();
  const url = `http://127.0.0.1:${port}`;
  const program = await getNtfy();
  const settings = {
    "listen-http": `127.0.0.1:${port}`,
    "base-url": url,
    "log-level": "warn",
    "cache-file": join(dir, "cache.db"),
    "cache-startup-queries": "pragma journal_mode = WAL; pragma synchronous = normal; pragma busy_timeout = 15000;",
    ...(!isLimited && { "visitor-request-limit-exempt-hosts": "127.0.0.1", "visitor-subscription-limit": 1000 }),
    ...(access && {
      "auth-file": join(dir, "auth.db"),
      "auth-default-access": "deny-all",
      "auth-users": [`fleet:${passwordHash}:user`],
      "auth-access": [`fleet:${access}:rw`],
      "auth-tokens": [`fleet:${TOKEN}:tests`],
    }),
    ...config,
  };
  const headers = access ? { authorization: `Bearer ${TOKEN}` } : {};
  const server = {
    url,
    port,
    dir,
    program,
    headers,
    token: access && TOKEN,
    process: undefined,
    async start(changes = {}) {
      writeFileSync(join(dir, "server.yml"), JSON.stringify(Object.assign(settings, changes)));
      server.process = launch([program, "serve", "--config", join(dir, "server.yml")], { env: { HOME: dir } });
      await answers(url, () => server.process.stderr);
    },
    stop: () => server.process.kill("SIGKILL"),
    /** A restart after which the server has no messages. */
    async loseCache() {
      await server.stop();
      if (settings["database-url"]) await new Bun.SQL(settings["database-url"])`DELETE FROM message`;
      for (const suffix of ["", "-wal", "-shm"]) rmSync(join(dir, `cache.db${suffix}`), { force: true });
      await server.start();
    },
    /** Publishes as a plain client would, and gives the stored message. */
    async publish(title, body, more = {}, topic = TOPIC) {
      const encoded = `=?UTF-8?B?${Buffer.from(title).toString("base64")}?=`;
      const response = await fetch(`${url}/${topic}`, {
        method: "POST",
        body,
        headers: { ...headers, title: encoded, ...more },
      });
      if (!response.ok) throw new Error(`publish: ${await response.text()}`);
      return response.json();
    },
    /** Everything that the server holds on a topic. */
    async messages(topic = TOPIC) {
      return Bun.JSONL.parse(await (await fetch(`${url}/${topic}/json?poll=1`, { headers })).text());
    },
  };
  await server.start();
  return server;
}
