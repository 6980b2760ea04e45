import { BusError, explain } from "../base/error.ts";
import { type HttpProxy, proxyFor, withoutLogin } from "../base/network.ts";
import { envFiles } from "./paths.ts";
import type { AuthEnv } from "./schema.ts";
import { findVariable, savedSecrets, unreadFiles } from "./variables.ts";

export interface Credentials {
  /** The value of the Authorization header. */
  authorization: string;
  /** Says where the secret was found, as in "NTFY_TOKEN in the environment". */
  origin: string;
}

export function namesCredentials(authEnv: AuthEnv): boolean {
  return Object.values(authEnv).some(Boolean);
}

/** The credentials in the variables that a config names, or nothing for an open server. */
export async function loadCredentials({
  authEnv,
  endpoint,
}: {
  authEnv: AuthEnv;
  endpoint: string;
}): Promise<Credentials | undefined> {
  if (!namesCredentials(authEnv)) return undefined;
  const { token, username, password } = authEnv;
  const bearer = await findVariable(token, endpoint);
  if (bearer) {
    const origin = `${token} in ${bearer.source}`;
    if (/^\s*[\x21-\x7e]+\s*$/.test(bearer.value)) return { authorization: `Bearer ${bearer.value.trim()}`, origin };
    throw new BusError("config", `${origin} holds characters that no ntfy token has.`, "Copy the token again.");
  }
  const [user, secret] = [await findVariable(username, endpoint), await findVariable(password, endpoint)];
  // ntfy takes a token as the password of an empty user.
  if (secret && (user || secret.value.startsWith("tk_"))) {
    const origin = `${password} in ${secret.source}`;
    return { authorization: basicAuthorization(user?.value ?? "", secret.value), origin };
  }
  const missing = [token, !user && username, !secret && password].filter(Boolean).join(", ") || "the login";
  const next = `Add NAME=value lines to ${envFiles()[0]}, or remove auth_env from the config if the server is open.`;
  const problems = (await unreadFiles()).map(explain);
  throw new BusError("config", `No value was found for ${missing}.`, [next, ...problems].join(" "));
}

export function basicAuthorization(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}

/** A unit names its proxy without the login, which is among the saved secrets. */
export function proxyWithLogin(endpoint: string, hasCredentials: boolean): HttpProxy | undefined {
  const proxy = proxyFor(endpoint, hasCredentials);
  const saved = proxy && !proxy.url.username && savedSecrets()[withoutLogin(proxy.url)];
  return saved ? { ...proxy, url: new URL(saved) } : proxy;
}
