import * as v from "valibot";
import { BusError, hasCode } from "../base/error.ts";
import { isInTheClear } from "../base/network.ts";
import { SECOND } from "../base/time.ts";
import { namesCredentials } from "../config/credentials.ts";
import { LOCAL_ENDPOINT } from "../config/endpoint.ts";
import type { Identity } from "../config/identity.ts";
import { privatePath } from "../config/paths.ts";
import { readRecord, recordText } from "../config/records.ts";
import type { AuthEnv, Config } from "../config/schema.ts";
import { findVariable } from "../config/variables.ts";
import { readJson, request } from "../transport/ntfy-http.ts";
import { type Change, writeFile } from "./changes.ts";
import { tokenVariable } from "./env-file.ts";

// Which credentials `setup` gives a config. They go only to the server that they are for, unless the user says so.

export interface CredentialChoices {
  /** Set if the user named the endpoint in this run. */
  endpoint?: string;
  /** Whether credentials that are for `owner` may go to `origin` too. */
  mayKeepCredentials?(owner: string, origin: string): Promise<boolean>;
}

/** A variable that holds a secret, and the origin that the secret is for. */
type Claim = [variable: string, origin: string];

const NONE: AuthEnv = { token: "", username: "", password: "" };
const USUAL: AuthEnv[] = [
  { ...NONE, token: "NTFY_TOKEN" },
  { ...NONE, username: "NTFY_USERNAME", password: "NTFY_PASSWORD" },
];
const claimsPath = (): string => privatePath("credentials.json");

export class CredentialChooser {
  private readonly recorded = readRecord(claimsPath(), v.array(v.tuple([v.string(), v.string()]))) ?? [];
  private readonly claims: Claim[];
  /** The server whose credentials were kept from the new one. */
  withheldFrom: string | undefined;

  constructor(configs: Config[]) {
    this.claims = [...this.recorded, ...configs.flatMap(claimsOf)];
  }

  /** `before` is the config as it was, and `after` has its new endpoint. */
  async choose(before: Config, after: Config, choices: CredentialChoices): Promise<AuthEnv> {
    const origin = originOf(after);
    const hasOwn = namesCredentials(before.auth_env);
    if (!origin || (hasOwn && origin === originOf(before))) return before.auth_env;
    // A plain `setup` must not hand an open server whatever token is lying about.
    if (!choices.endpoint && !(await needsLogin(after))) return before.auth_env;

    const joined = { ...NONE, token: tokenVariable(after.endpoint) };
    if (await isSet(joined)) return joined;
    let withheld: [AuthEnv, string] | undefined;
    for (const candidate of [...(hasOwn ? [before.auth_env] : []), ...USUAL]) {
      if (candidate !== before.auth_env && !(await isSet(candidate))) continue;
      const owner = await this.otherOwner(candidate, origin);
      if (!owner) return candidate;
      withheld ??= [candidate, owner];
    }
    if (withheld && (await choices.mayKeepCredentials?.(withheld[1], origin))) return withheld[0];
    this.withheldFrom = withheld?.[1];
    return NONE;
  }

  /** A variable that a config lets go of is still that server's. So is one that a repo names, should the repo go. */
  remember(before: Config, after: Config): Change[] {
    const all = [...this.recorded, ...claimsOf(before), ...claimsOf(after)];
    const unique = [...new Map(all.map((claim) => [String(claim), claim])).values()];
    if (unique.length === this.recorded.length || Bun.deepEquals(claimsOf(before), claimsOf(after))) return [];
    const summary = `note whose credentials are whose in ${claimsPath()}`;
    return writeFile(claimsPath(), recordText(unique)).map((change) => ({ ...change, summary }));
  }

  /** A secret can be under two names, so values are compared too. */
  private async otherOwner(candidate: AuthEnv, origin: string): Promise<string | undefined> {
    for (const name of secretNames(candidate)) {
      if (this.claims.some(([variable, owner]) => variable === name && owner === origin)) continue;
      const value = (await findVariable(name))?.value;
      for (const [variable, owner] of this.claims.filter(([, owner]) => owner !== origin)) {
        if (variable === name || (value && value === (await findVariable(variable))?.value)) return owner;
      }
      // An invitation's token names its server, even where nothing else does any more.
      if (name.startsWith("NTFY_BUS_TOKEN_")) return "another server";
    }
    return undefined;
  }
}

export function refuseClearText(url: string, isAllowed: boolean | undefined): void {
  if (isAllowed || !isInTheClear(url)) return;
  const next = "Use HTTPS or a Tailscale address. On a network that you trust, give --allow-http.";
  throw new BusError("usage", `${url} is plain HTTP, so anyone on the way could read the token and all mail.`, next);
}

/** Whether this is the first time that the identity would send these credentials to its server. */
export function hasNewLogin({ bus }: Identity, before: Config): boolean {
  const isSame = originOf(before) === originOf(bus) && Bun.deepEquals(before.auth_env, bus.authEnv);
  return namesCredentials(bus.authEnv) && !isSame;
}

function originOf({ endpoint }: { endpoint: string }): string | undefined {
  return endpoint && endpoint !== LOCAL_ENDPOINT ? new URL(endpoint).origin : undefined;
}

function secretNames({ token, password }: AuthEnv): string[] {
  return [token, password].filter(Boolean);
}

function claimsOf(config: Config): Claim[] {
  const origin = originOf(config);
  return origin ? secretNames(config.auth_env).map((name) => [name, origin]) : [];
}

async function isSet(names: AuthEnv): Promise<boolean> {
  for (const name of Object.values(names)) if (name && !(await findVariable(name))) return false;
  return true;
}

function needsLogin({ endpoint, topic }: Config): Promise<boolean> {
  return request({ endpoint, authorize: async () => undefined }, `/${topic}/auth`, { patience: 3 * SECOND })
    .then(readJson)
    .then(
      () => false,
      (error) => hasCode(error, "denied", "unauthorized"),
    );
}
