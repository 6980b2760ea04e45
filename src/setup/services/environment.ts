import { isAbsolute, resolve } from "node:path";
import { isInside } from "../../base/files.ts";
import { CA_VARIABLES, PROXY_VARIABLES, proxyUrl, withoutLogin } from "../../base/network.ts";
import { findCheckout } from "../../config/checkout.ts";
import { LOCAL_ENDPOINT } from "../../config/endpoint.ts";
import type { Identity } from "../../config/identity.ts";
import { busHome, userHome } from "../../config/paths.ts";
import { ENVIRONMENT, findVariable, secretKey } from "../../config/variables.ts";
import { saveSecrets } from "../identity/env-file.ts";
import type { Change } from "../plan/changes.ts";

// What a service takes over from the shell. Settings go into its unit, and secrets into our private folder.

export const NETWORK_VARIABLES = [...CA_VARIABLES, ...PROXY_VARIABLES];

export function homes(): Record<string, string> {
  return { HOME: userHome(), ...(process.env.NTFY_HOME && { NTFY_HOME: busHome() }) };
}

export function shellSettings({ host }: Identity): Record<string, string> {
  // Sandboxed code can write to the project and to the state folder, so a service must not take programs from there.
  const unsafe = [host.stateDir, findCheckout(process.cwd())?.root].filter((folder) => folder !== undefined);
  const isSafe = (folder: string): boolean => isAbsolute(folder) && !unsafe.some((root) => isInside(root, folder));
  const path = [...new Set(process.env.PATH?.split(":"))].filter(isSafe).join(":");
  const network = NETWORK_VARIABLES.flatMap((name) => {
    const value = process.env[name];
    return value ? [[name, forUnit(name, value)]] : [];
  });
  return { ...(path && { PATH: path }), ...Object.fromEntries(network) };
}

/** Saves the credentials that are only exported, and a proxy's login. */
export async function saveShellSecrets({ bus }: Identity): Promise<Change[]> {
  if (bus.endpoint === LOCAL_ENDPOINT) return [];
  const secrets: Record<string, string> = {};
  const { token, username, password } = bus.authEnv;
  for (const name of (await findVariable(token, bus.endpoint)) ? [token] : [username, password]) {
    const found = await findVariable(name);
    if (found?.source === ENVIRONMENT) secrets[secretKey(name, bus.endpoint)] = found.value;
  }
  for (const name of PROXY_VARIABLES) {
    const url = proxyUrl(process.env[name] ?? "");
    if (url?.username) secrets[withoutLogin(url)] = url.href;
  }
  return saveSecrets(secrets);
}

/** A service runs in another folder, and its unit can be read by others. */
function forUnit(name: string, value: string): string {
  if (/CERT/.test(name))
    return value
      .split(":")
      .map((path) => resolve(path))
      .join(":");
  if (!value.includes("@")) return value;
  const url = proxyUrl(value);
  return url ? withoutLogin(url) : "";
}
