import { join } from "node:path";
import * as v from "valibot";
import { BusError, hasCode } from "../../base/error.ts";
import { isInTheClear } from "../../base/network.ts";
import { SECOND } from "../../base/time.ts";
import { approvedRoots } from "../../config/approval.ts";
import { namesCredentials } from "../../config/credentials.ts";
import { LOCAL_ENDPOINT } from "../../config/endpoint.ts";
import type { Identity } from "../../config/identity.ts";
import { CONFIG_FILE, privatePath } from "../../config/paths.ts";
import { readRecord, recordText } from "../../config/records.ts";
import { type AuthEnv, type Config, readConfig } from "../../config/schema.ts";
import { findVariable } from "../../config/variables.ts";
import { readJson, request } from "../../transport/ntfy-http.ts";
import { type Change, writeFile } from "../plan/changes.ts";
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
const UNKNOWN_OWNER = "another server";
const claimsPath = (): string => privatePath("credentials.json");

export class CredentialChooser {
  private readonly recorded = readRecord(claimsPath(), v.array(v.tuple([v.string(), v.string()]))) ?? [];
  private readonly inUse: Claim[];
  private readonly claims: Claim[];
  /** The server whose credentials were kept from the new one. */
  withheldFrom: string | undefined;

  constructor(configs: Config[]) {
    this.inUse = configs.flatMap(claimsOf);
    this.claims = [...this.recorded, ...this.inUse];
  }

  /** Another server that a config sends the same variable to. */
  rivalOf({ authEnv, endpoint }: Identity["bus"]): string | undefined {
    const origin = originOf({ endpoint });
    return origin && this.inUse.find(([name, owner]) => secretNames(authEnv).includes(name) && owner !== origin)?.[1];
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
      // A value that cannot be read matters only to a server that needs one.
      const orUnset = async (error: unknown): Promise<false> =>
        (await needsLogin(after)) ? Promise.reject(error) : false;
      if (candidate !== before.auth_env && !(await isSet(candidate).catch(orUnset))) continue;
      // A host that went back to the local bus may still name the credentials of its last server.
      const isLeftOver =
        before.endpoint === LOCAL_ENDPOINT &&
        Bun.deepEquals(candidate, before.auth_env) &&
        !this.isClaimed(candidate, origin);
      const owner = (await this.otherOwner(candidate, origin)) ?? (isLeftOver && UNKNOWN_OWNER);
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

  private isClaimed(candidate: AuthEnv, origin: string): boolean {
    return this.claims.some(([name, owner]) => secretNames(candidate).includes(name) && owner === origin);
  }

  /** A secret can be under two names, so values are compared too. */
  async otherOwner(candidate: AuthEnv, origin: string): Promise<string | undefined> {
    for (const name of secretNames(candidate)) {
      if (this.claims.some(([variable, owner]) => variable === name && owner === origin)) continue;
      const value = (await findVariable(name))?.value;
      for (const [variable, owner] of [...this.claims, ...unapprovedClaims()].filter(([, owner]) => owner !== origin)) {
        if (variable === name || (value && value === (await findVariable(variable))?.value)) return owner;
      }
      // An invitation's token names its server, even where nothing else does any more.
      if (name.startsWith("NTFY_BUS_TOKEN_") && name !== tokenVariable(origin)) return UNKNOWN_OWNER;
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

/** A repo whose config has changed since it was approved has no identity, but its token is still its server's. */
function unapprovedClaims(): Claim[] {
  return approvedRoots().flatMap((root) => {
    try {
      const file = readConfig(join(root, CONFIG_FILE));
      return file ? claimsOf(file.config) : [];
    } catch {
      return [];
    }
  });
}

async function isSet(names: AuthEnv): Promise<boolean> {
  for (const name of Object.values(names)) if (name && !(await findVariable(name))) return false;
  return true;
}

function needsLogin({ endpoint, topic }: Config): Promise<boolean> {
  return request({ endpoint, authorize: async () => undefined }, `/${topic}/auth`, { timeout: 3 * SECOND })
    .then(readJson)
    .then(
      () => false,
      (error) => hasCode(error, "denied", "unauthorized"),
    );
}
