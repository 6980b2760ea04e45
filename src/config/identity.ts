import { join } from "node:path";
import { BusError } from "../base/error.ts";
import { exists, nodeFs, readText } from "../base/files.ts";
import { BROADCAST_KEY, isName, nameKey } from "../protocol/names.ts";
import { DEFAULT_TOPIC, LOCAL_ENDPOINT } from "./endpoint.ts";
import { readConfig } from "./parsed.ts";
import { busHome, CONFIG_FILE, envFiles, expandPath, hostConfigPath, lifeOsMarker } from "./paths.ts";
import { approvalOf, approvalPath, findCheckout, type RepoConfig, readRepoConfig } from "./repo.ts";
import type { AuthEnv, Config } from "./schema.ts";
import { currentSession, type Session, sessionFile } from "./session.ts";

export interface Host {
  config: Config;
  stateDir: string;
  isLifeOs: boolean;
  isLocked: boolean;
}

export interface Identity {
  name: string;
  /** Name keys of the mail that it takes. */
  filters: string[];
  /** `fallback` is the host's identity, on a host where a repo could have had its own. */
  source: "host" | "repo" | "fallback";
  host: Host;
  config: Config;
  configPath: string;
  /** The repo or, for the host's identity, the home. Relative paths in the config start here. */
  root: string;
  bus: { endpoint: string; topic: string; authEnv: AuthEnv; namedIn: string };
  /** A change to any of these may change the identity or its credentials. */
  files: string[];
}

export interface Selection {
  projectDir?: string;
  session?: Session;
}

export async function loadIdentity(selection: Selection = {}): Promise<Identity> {
  return selectIdentity(await loadHost(), selection);
}

export async function selectIdentity(host: Host, selection: Selection = {}): Promise<Identity> {
  const folder = host.isLocked ? undefined : await projectDir(selection);
  const identity = await identityAt(host, folder);
  const session = selection.session ?? currentSession();
  // What was read may be left over from an earlier session with this pid, and about to be replaced.
  if (session && folder && folder !== process.cwd()) identity.files.push(sessionFile(session, "project"));
  const expected = process.env.EXPECT_AGENT?.trim();
  if (expected && nameKey(expected) !== nameKey(identity.name)) {
    const problem = `EXPECT_AGENT is ${expected}, but ${identity.configPath} makes this ${identity.name}.`;
    throw new BusError("config", problem, "Point NTFY_POLL_REPO at that agent's repo, or correct EXPECT_AGENT.");
  }
  return identity;
}

export async function loadHost(): Promise<Host> {
  const path = hostConfigPath();
  const file = await readConfig(path);
  if (!file) throw new BusError("config", `There is no bus config at ${path}.`, "Run `ntfy-bus setup`.");
  return hostOf(file.config);
}

export function hostOf(config: Config): Host {
  const isLifeOs = exists(lifeOsMarker());
  const stateDir = expandPath(config.state_dir || "~/.claude/ntfy-bus");
  return { config, stateDir, isLifeOs, isLocked: isLifeOs || !config.per_repo_identity_allowed };
}

/** The identity of a folder, or the host's own when none is given. */
export async function identityAt(host: Host, folder?: string): Promise<Identity> {
  const checkout = folder ? await findCheckout(folder) : undefined;
  const repo = checkout && (await readRepoConfig(checkout));
  const identity = identityFrom(host, repo);
  if (checkout) identity.files.push(join(checkout.root, CONFIG_FILE));
  const approval = repo && (await approvalOf(repo));
  if (repo && approval !== "approved") {
    const problem = approval === "changed" ? "has changed since it was approved" : "has not been approved";
    const next = "A person should read it, then run `ntfy-bus trust` in that repo.";
    throw new BusError("config", `${repo.path} ${problem}.`, next);
  }
  return identity;
}

export function identityFrom(host: Host, repo?: RepoConfig): Identity {
  const config = repo?.config ?? host.config;
  const configPath = repo?.path ?? hostConfigPath();
  const name = config.agent_id || config.recipient_filters.find(isName);
  if (!name) {
    const next = `Set it, or run \`ntfy-bus setup ${repo ? "--repo " : ""}--agent NAME\`.`;
    throw new BusError("config", `${configPath}: agent_id is missing.`, next);
  }
  const listed = config.recipient_filters.map(nameKey);
  const busConfig = config.endpoint ? config : host.config;
  if (!busConfig.endpoint && Object.values(busConfig.auth_env).some(Boolean)) {
    const problem = `${hostConfigPath()} names credentials but no endpoint, so mail would never leave this host.`;
    throw new BusError("config", problem, 'Set endpoint to the server\'s URL, or to "local".');
  }
  return {
    name,
    filters: [...new Set([nameKey(name), ...(listed.length > 0 ? listed : [BROADCAST_KEY])])],
    source: repo ? "repo" : host.isLocked ? "host" : "fallback",
    host,
    config,
    configPath,
    root: repo?.root ?? busHome(),
    bus: {
      endpoint: busConfig.endpoint || LOCAL_ENDPOINT,
      topic: busConfig.topic ?? DEFAULT_TOPIC,
      authEnv: busConfig.auth_env,
      namedIn: config.endpoint ? configPath : hostConfigPath(),
    },
    files: [hostConfigPath(), lifeOsMarker(), ...envFiles(), ...(repo ? [repo.path, approvalPath(repo.root)] : [])],
  };
}

/** A path from the identity's config, or nothing where the key is empty. */
export function configuredPath(identity: Identity, value: string): string | undefined {
  return value ? expandPath(value, identity.root) : undefined;
}

export async function projectDir(selection: Selection = {}): Promise<string> {
  const session = selection.session ?? currentSession();
  const chosen =
    process.env.NTFY_POLL_REPO ||
    selection.projectDir ||
    process.env.CLAUDE_PROJECT_DIR ||
    (session && (await readText(sessionFile(session, "project"))));
  if (!chosen || chosen === process.cwd()) return process.cwd();
  const folder = expandPath(chosen, process.cwd());
  if (exists(folder)) return nodeFs().realpathSync(folder);
  const next = "Correct NTFY_POLL_REPO or CLAUDE_PROJECT_DIR, or start the session again in the repo.";
  throw new BusError("config", `The folder that selects the identity is gone: ${folder}.`, next);
}
