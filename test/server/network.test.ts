import { expect, test } from "bun:test";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { proxyFor } from "../../src/base/network.ts";
import { withNtfy } from "../support/fleet.ts";
import { CONFIG, emptyHome, host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { observe } from "../support/observer.ts";
import { launch } from "../support/process.ts";
import { freePort, onCleanup, scratchDir } from "../support/scratch.ts";
import { withManager } from "../support/services.ts";

/** Only the proxy below knows this name, so no request for it can leave the machine. */
const NAME = "bus.invalid";
const UNIT = ".config/systemd/user/ntfy-bus.service";

/** A forward proxy that notes what it can read, and tunnels each CONNECT to one loopback port. */
async function startForwardProxy({ port, login } = {}) {
  const heard = [];
  const listener = createServer((client) => {
    onCleanup(() => client.destroy());
    client.on("error", () => {});
    client.once("data", (data) => {
      heard.push(String(data));
      if (login && !data.includes(btoa(login))) return void client.end("HTTP/1.1 407 Login\r\n\r\n");
      if (!port || !data.includes("CONNECT ")) return void client.end("HTTP/1.1 502 Bad\r\nContent-Length: 0\r\n\r\n");
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(connect(port, "127.0.0.1").on("error", () => {})).pipe(client);
    });
  });
  await new Promise((resolve) => listener.listen(0, "127.0.0.1", resolve));
  onCleanup(() => void listener.close());
  return { host: `127.0.0.1:${listener.address().port}`, heard };
}

async function privateHttps() {
  const [ca, key] = ["ca.pem", "key.pem"].map((name) => join(scratchDir("tls"), name));
  const command = `req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:${NAME}`;
  await launch(["openssl", ...command.split(" "), "-out", ca, "-keyout", key], { env: emptyHome().env }).exit();
  return {
    ...observe(await startNtfy({ access: "agent-bus*" }), { tls: { cert: Bun.file(ca), key: Bun.file(key) } }),
    ca,
  };
}

test.each(["http_proxy", "HTTP_PROXY", "ALL_PROXY"])("loopback goes direct, whatever %s says", async (variable) => {
  const proxy = await startForwardProxy();
  const env = { [variable]: `http://${proxy.host}` };
  await (await host("Alice", await startNtfy({ access: "agent-bus*" }))).with({ env }).send("Bob", "gate", "green");
  const owner = await withNtfy(emptyHome().with({ env }));
  await owner.ok("server", "init", "--listen", `127.0.0.1:${freePort()}`, "--no-service");
  expect(proxy.heard).toEqual([]);
});

test("a proxy is used only for what is not private, and never for credentials in clear", () => {
  const before = { ...process.env };
  onCleanup(() => {
    for (const name of ["http_proxy", "https_proxy", "no_proxy"]) process.env[name] = before[name] ?? "";
  });
  Object.assign(process.env, { http_proxy: "proxy:1", https_proxy: "http://proxy:2", no_proxy: "corp.test" });
  const cases = [
    ["http://100.64.0.1:2586", false, undefined],
    ["https://box.tail1.ts.net", true, undefined],
    ["https://[::1]", true, undefined],
    ["http://bus.test", true, undefined],
    ["https://bus.corp.test", true, undefined],
    ["http://bus.test", false, "1"],
    ["https://bus.test", true, "2"],
    ["https://127.0.0.1.bus.test", true, "2"],
  ];
  expect(cases.map(([url, hasToken]) => [url, hasToken, proxyFor(url, hasToken)?.url.port])).toEqual(cases);
});

test.each(["http", "https"])("an error names the %s proxy that is in use, but not its login", async (scheme) => {
  const proxy = await startForwardProxy();
  const agent = emptyHome().with({ env: { [`${scheme}_proxy`]: `http://me:hunter2@${proxy.host}` } });
  agent.write(CONFIG, { agent_id: "Alice", endpoint: `${scheme}://${NAME}` });
  const { stderr } = await agent.run("capture", "--once");
  expect(stderr).toContain(`through the proxy http://${proxy.host} that ${scheme}_proxy names`);
  expect(stderr).not.toContain("hunter2");
});

test("a certificate that is not trusted is named as such", async () => {
  const server = await privateHttps();
  const { stderr } = await emptyHome().run("setup", "--endpoint", server.url, "--no-service");
  expect(stderr).toMatch(/The certificate of https:\S+ is not trusted.*NODE_EXTRA_CA_CERTS/);
});

test("a service and Codex get the shell's token, CA and proxy, and no secret is written to their files", async () => {
  const server = await privateHttps();
  const proxy = await startForwardProxy({ port: server.port, login: "me:hunter2" });
  const bare = withManager(emptyHome(), "systemctl");
  const settings = { NODE_EXTRA_CA_CERTS: server.ca, https_proxy: `http://me:hunter2@${proxy.host}` };
  const shell = bare.with({ env: { ...settings, NTFY_TOKEN: server.token } });
  await shell.ok("setup", "--agent", "Alice", "--endpoint", `https://${NAME}`, "--harness", "codex");
  for (const text of [bare.read(UNIT), bare.read(".codex/config.toml"), proxy.heard.join()]) {
    expect([server.token, "hunter2"].filter((secret) => text.includes(secret))).toEqual([]);
  }
  const unitVariables = [...bare.read(UNIT).matchAll(/"(\w+)=([^"]*)"/g)].map(([, name, value]) => [name, value]);
  await bare.with({ env: Object.fromEntries(unitVariables) }).ok("capture", "--once");
  const { env_vars } = Bun.TOML.parse(bare.read(".codex/config.toml")).mcp_servers["ntfy-bus"];
  expect(env_vars).toEqual(expect.arrayContaining(Object.keys(settings)));
  await shell.ok("doctor");

  bare.write(".claude/ntfy-bus.private/secrets.json", { NTFY_TOKEN: server.token });
  const faults = (await shell.run("doctor", "--json")).json.filter(({ level }) => level === "fault");
  expect(faults).toMatchObject([{ check: "units", text: expect.stringContaining("HTTP 407") }]);
  await shell.ok("setup");
  await shell.ok("doctor");
});

test("a setup from a shell that lacks the CA does not take it from the unit", async () => {
  const server = await privateHttps();
  const bare = withManager(emptyHome(), "systemctl").with({ env: { NTFY_TOKEN: server.token } });
  await bare.with({ env: { SSL_CERT_FILE: server.ca } }).ok("setup", "--endpoint", server.url);
  expect((await bare.run("setup")).stderr).toContain("certificate");
  expect(bare.read(UNIT)).toContain(server.ca);
});
