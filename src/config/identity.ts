import { readdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { BusError } from "../base/error.ts";
import { exists, isLink, readText } from "../base/files.ts";
import { targetOf } from "../base/write-file.ts";
import { BROADCAST_KEY, isName, nameKey } from "../protocol/names.ts";
import { approvalOf, approvalPath, approvedRoots } from "./approval.ts";
import { findCheckout } from "./checkout.ts";
import { namesCredentials } from "./credentials.ts";
import { DEFAULT_TOPIC, LOCAL_ENDPOINT } from "./endpoint.ts";
import { busHome, CONFIG_FILE, envFiles, expandPath, hostConfigPath, lifeOsMarker, savedSecretsPath } from "./paths.ts";
import {
  mergeWorktreeConfig,
  namedWorktrees,
  type RepoConfig,
  readRepoConfig,
  readWorktreeConfig,
  WORKTREE_ID_FILE,
} from "./repo.ts";
import { type AuthEnv, type Config, readConfig } from "./schema.ts";
import { currentSession, type Session, sessionFile } from "./session.ts";

export interface Host {
  config: Config;
  /** Its real path, with no link in it. */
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

export function loadIdentity(selection: Selection = {}): Identity {
  return selectIdentity(loadHost(), selection);
}

export function selectIdentity(host: Host, selection: Selection = {}): Identity {
  const folder = host.isLocked ? undefined : projectDir(selection);
  const identity = identityAt(host, folder);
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

export function loadHost(): Host {
  const path = hostConfigPath();
  const file = readConfig(path);
  if (!file) throw new BusError("config", `There is no bus config at ${path}.`, "Run `ntfy-bus setup`.");
  return hostOf(file.config);
}

export function hostOf(config: Config): Host {
  const isLifeOs = exists(lifeOsMarker());
  return { config, stateDir: realStateDir(config), isLifeOs, isLocked: isLifeOs || !config.per_repo_identity_allowed };
}

/** Nothing where the host's config is missing or cannot be used. */
export function findHost(): Host | undefined {
  try {
    return loadHost();
  } catch {
    return undefined;
  }
}

/** Some sandboxes let code put a link in place of the folder itself. So it may lead only to a store, or to nothing. */
function realStateDir({ state_dir }: Config): string {
  const folder = expandPath(state_dir || "~/.claude/ntfy-bus");
  const real = targetOf(folder);
  const isUnused = (): boolean => exists(real) && readdirSync(real).every((name) => /^keys$|\.lock$/.test(name));
  if (!isLink(folder) || exists(join(real, "bus.db")) || isUnused()) return real;
  const next = "Remove the link. To keep the store somewhere else, set state_dir.";
  throw new BusError("config", `${folder} is a link to ${real}, which is neither a store nor an empty folder.`, next);
}

/** The identity of a folder, or the host's own when none is given. */
export function identityAt(host: Host, folder?: string): Identity {
  const checkout = folder ? findCheckout(folder) : undefined;
  if (!checkout) return identityFrom(host);
  if (checkout.formerRoot && exists(approvalPath(checkout.formerRoot)) && !exists(approvalPath(checkout.root))) {
    const problem = `${checkout.root} was a worktree of ${checkout.formerRoot}, but one of them has been moved.`;
    throw new BusError(
      "config",
      problem,
      `Run \`git worktree repair ${JSON.stringify(checkout.root)}\` in the main checkout.`,
    );
  }
  const repo = readRepoConfig(checkout);
  const approval = repo && approvalOf(repo.root, repo.source);
  if (repo && approval !== "approved") {
    const problem = approval === "changed" ? "has changed since it was approved" : "has not been approved";
    const next = "A person should read it, then run `ntfy-bus trust` in that repo.";
    throw new BusError("config", `${repo.path} ${problem}.`, next);
  }
  const own = readWorktreeConfig(checkout);
  const identity = identityFrom(host, own ? mergeWorktreeConfig(checkout.root, own, repo) : repo);
  for (const root of new Set([checkout.root, checkout.mainRoot, repo?.root ?? checkout.root])) {
    identity.files.push(join(root, CONFIG_FILE), approvalPath(root));
  }
  if (checkout.worktreeDir) identity.files.push(join(checkout.worktreeDir, WORKTREE_ID_FILE));
  if (own) identity.files.push(own.path);
  return identity;
}

/** The host's own identity, and that of each repo or worktree whose approved config is still there. */
export function allIdentities(host: Host): Identity[] {
  const identities = new Map([[hostConfigPath(), identityAt(host)]]);
  for (const root of host.isLocked ? [] : [...approvedRoots(), ...namedWorktrees()].sort()) {
    try {
      const identity = identityAt(host, root);
      if (identity.source === "repo") identities.set(identity.configPath, identity);
    } catch {
      // A repo whose config cannot be used has no identity, and commands in it say why.
    }
  }
  return [...identities.values()];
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
  if (!busConfig.endpoint && namesCredentials(busConfig.auth_env)) {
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
      namedIn: config.endpoint ? (repo?.endpointPath ?? configPath) : hostConfigPath(),
    },
    files: [hostConfigPath(), lifeOsMarker(), ...envFiles(), savedSecretsPath()],
  };
}

/** A path from the identity's config, or nothing where the key is empty. */
export function configuredPath(identity: Identity, value: string): string | undefined {
  if (!value) return undefined;
  const path = expandPath(value, identity.root);
  // A way into the state folder is spelled as that folder is, so that `withFile` knows to follow no link from there on.
  const { stateDir } = identity.host;
  for (let folder = dirname(path); folder !== "/"; folder = dirname(folder)) {
    if (targetOf(folder) === stateDir) return join(stateDir, path.slice(folder.length));
  }
  return path;
}

/** The `setup` command that is about this identity. Without `--repo`, it would change the host's. */
export function setupCommand({ source }: Identity, flags = ""): string {
  return `ntfy-bus setup ${source === "repo" ? "--repo " : ""}${flags}`.trimEnd();
}

export function projectDir(selection: Selection = {}): string {
  const session = selection.session ?? currentSession();
  const chosen =
    process.env.NTFY_POLL_REPO ||
    selection.projectDir ||
    process.env.CLAUDE_PROJECT_DIR ||
    (session && readText(sessionFile(session, "project")));
  if (!chosen || chosen === process.cwd()) return process.cwd();
  const folder = expandPath(chosen, process.cwd());
  if (exists(folder)) return realpathSync(folder);
  const next = "Correct NTFY_POLL_REPO or CLAUDE_PROJECT_DIR, or start the session again in the repo.";
  throw new BusError("config", `The folder that selects the identity is gone: ${folder}.`, next);
}
