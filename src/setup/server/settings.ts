import { hostname, networkInterfaces } from "node:os";
import * as v from "valibot";
import compose from "../../../units/compose.yaml" with { type: "text" };
import { BusError } from "../../base/error.ts";
import { exists, readText } from "../../base/files.ts";
import { isTailscaleAddress } from "../../base/network.ts";
import { normalEndpoint } from "../../config/endpoint.ts";
import { privatePath } from "../../config/paths.ts";
import { newId } from "../../protocol/packet.ts";
import { type Change, writeFile } from "../plan/changes.ts";

/** The keys of ntfy's server.yml that we read. The operator may add any other. */
const settingsSchema = v.looseObject({
  "listen-http": v.string(),
  "base-url": v.string(),
  "auth-users": v.array(v.string()),
  "auth-tokens": v.array(v.string()),
});

export type Settings = v.InferOutput<typeof settingsSchema>;

export interface ServerChoices {
  listen?: string;
  baseUrl?: string;
  ios?: boolean;
  databaseUrl?: string;
  compose?: boolean;
}

export const ADMIN = "ntfy-bus-admin";
export const RETENTION = "168h";
const USUAL_PORT = 2586;
const WAL = "pragma journal_mode = WAL; pragma synchronous = normal; pragma busy_timeout = 15000;";

export const serverPath = (...parts: string[]): string => privatePath("server", ...parts);
export const isComposed = (): boolean => exists(serverPath("compose.yaml"));

export function readSettings(): Settings | undefined {
  const path = serverPath("server.yml");
  const text = readText(path);
  try {
    return text === undefined ? undefined : v.parse(settingsSchema, Bun.YAML.parse(text));
  } catch (error) {
    // The value is left out, since it may be a token.
    const reason = v.isValiError(error)
      ? `${v.getDotPath(error.issues[0]) ?? "its content"} is missing or not valid`
      : error;
    throw new BusError("config", `${path} cannot be used (${reason}).`, "Fix it, then run this again.");
  }
}

export function requireSettings(): Settings {
  const settings = readSettings();
  if (settings) return settings;
  throw new BusError(
    "config",
    "This host has no server.",
    "Run `ntfy-bus server init`, or do this on the host that has.",
  );
}

/** What is not chosen stays as it is, including whatever the operator has added. */
export function planSettings(choices: ServerChoices): { settings: Settings; changes: Change[] } {
  const current = readSettings();
  const listen = choices.listen ?? current?.["listen-http"] ?? `127.0.0.1:${USUAL_PORT}`;
  const direct = directUrl(listen);
  const isDirect = !current || current["base-url"] === directUrl(current["listen-http"]);
  const baseUrl = normalEndpoint(choices.baseUrl ?? (isDirect ? direct : current["base-url"]));
  if (!baseUrl || URL.parse(baseUrl)?.pathname !== "/") {
    throw new BusError(
      "usage",
      "--base-url is not a server's address.",
      "Give one with no path, such as https://ntfy.example.com.",
    );
  }
  // Relative to the server's folder, so that they also hold inside a container.
  const sqlite = { "cache-file": "cache.db", "cache-startup-queries": WAL, "auth-file": "auth.db" };
  const settings: Settings = {
    ...(current ?? { ...usualSettings(), ...(!choices.databaseUrl && sqlite) }),
    "listen-http": listen,
    "base-url": baseUrl,
    ...(choices.baseUrl && { "behind-proxy": baseUrl.startsWith("https:") }),
    ...(choices.ios && { "upstream-base-url": "https://ntfy.sh" }),
    ...(choices.databaseUrl && { "database-url": choices.databaseUrl }),
  };
  if (settings["database-url"] && settings["cache-file"]) {
    const next = `Its users would not come along. To start afresh, move ${serverPath()} away, then invite each host again.`;
    throw new BusError("usage", "This server already runs on SQLite.", next);
  }
  const isSame = Bun.deepEquals(settings, current);
  const details = [`listen-http = ${listen}`, `base-url = ${baseUrl}`];
  const changes = isSame
    ? []
    : writeFile(serverPath("server.yml"), `${Bun.YAML.stringify(settings, null, 2)}\n`, { details });
  if (choices.compose || isComposed()) {
    if (!isComposed()) changes.push(...writeFile(serverPath("compose.yaml"), compose));
    changes.push(
      ...writeFile(serverPath(".env"), `LISTEN=${listen}\nOWNER=${process.getuid?.()}:${process.getgid?.()}\n`),
    );
  }
  return { settings, changes };
}

/** Where this host itself reaches the server, whatever stands in front of it. */
export function ownUrl(settings: Settings): string {
  return `http://${settings["listen-http"].replace(/^(?:0\.0\.0\.0|\[::\])?:/, "127.0.0.1:")}`;
}

export function tailscaleListen(): string | undefined {
  const addresses = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  const found = addresses.find(({ address, family }) => family === "IPv4" && isTailscaleAddress(address));
  return found && `${found.address}:${USUAL_PORT}`;
}

function usualSettings(): Pick<Settings, "auth-users" | "auth-tokens"> & Record<string, unknown> {
  // The admin has a token only: nobody learns this password.
  const hash = Bun.password.hashSync(newId(40), { algorithm: "bcrypt", cost: 10 });
  return {
    "cache-duration": RETENTION,
    "auth-default-access": "deny-all",
    "auth-users": [`${ADMIN}:${hash}:admin`],
    "auth-tokens": [`${ADMIN}:tk_${newId(29)}:ntfy-bus`],
    "enable-login": true,
    "log-level": "warn",
  };
}

function directUrl(listen: string): string {
  const [, host, port] = /^([\w.-]*|\[[\da-f:]+\]):(\d{1,5})$/i.exec(listen) ?? [];
  const url = normalEndpoint(`http://${/^(?:0\.0\.0\.0|\[::\]|)$/.test(host ?? "") ? hostname() : host}:${port}`);
  if (url && Number(port) > 0) return url;
  throw new BusError(
    "usage",
    `Cannot listen on ${JSON.stringify(listen)}.`,
    `Give HOST:PORT, such as 127.0.0.1:${USUAL_PORT}.`,
  );
}
