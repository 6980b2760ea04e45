import { join } from "node:path";
import * as v from "valibot";
import { BusError } from "../base/error.ts";
import { isLink, isSameFile, readOptional, statOf } from "../base/files.ts";
import { nameKey } from "../protocol/names.ts";
import { isId, parseJson } from "../protocol/packet.ts";
import { approvalPath, approvedRoots, fingerprint, readApproval } from "./approval.ts";
import { type Checkout, gitDirOf, hasConfig, worktreeRoot, worktreeRoots } from "./checkout.ts";
import { CONFIG_FILE, privatePath } from "./paths.ts";
import { readRecords } from "./records.ts";
import { type ConfigFile, parseConfig, readConfig } from "./schema.ts";

export interface RepoConfig extends ConfigFile {
  root: string;
  /** The file that has its endpoint, if that is another. */
  endpointPath?: string;
}

/** In a worktree's git folder, which git moves and removes with it. It holds the id of that worktree's own config. */
export const WORKTREE_ID_FILE = "ntfy-bus-id";

/** The repo's config that counts in this checkout. A worktree has its repo's, unless it has a different one. */
export function readRepoConfig(checkout: Checkout): RepoConfig | undefined {
  const [own, main] = [configAt(checkout.root), readMainConfig(checkout)];
  if (!own || !main) return own ?? main;
  const content = fingerprint(own.source);
  if (content === fingerprint(main.source)) return main;
  const isOutdated = readApproval(main.root)?.earlier.includes(content) && readApproval(own.root)?.content !== content;
  return isOutdated ? main : own;
}

/** The config that all checkouts of a repo share. */
export function readMainConfig({ mainRoot, bareDir, worktreeDir }: Checkout): RepoConfig | undefined {
  if (hasConfig(mainRoot)) return configAt(mainRoot);
  if (bareDir) {
    // With none beside a bare repo, the worktree that was approved first stands for the main checkout.
    const approvedAt = (root: string): number => statOf(approvalPath(root))?.mtimeMs ?? 0;
    const [first] = worktreeRoots(bareDir)
      .filter((root) => approvedAt(root) > 0 && parseJson(readOptional(join(root, CONFIG_FILE))))
      .sort((a, b) => approvedAt(a) - approvedAt(b));
    return first ? configAt(first) : undefined;
  }
  // A git folder that is kept apart from its checkout does not say where that is.
  const checkout = worktreeDir && approvedRoots().find((root) => isSameFile(gitDirOf(root) ?? "", mainRoot));
  return checkout ? configAt(checkout) : undefined;
}

/** A linked worktree's own name is kept outside the work tree, so that git never spreads it. */
export function readWorktreeConfig({ worktreeDir }: Checkout): ConfigFile | undefined {
  const id = worktreeDir && readOptional(join(worktreeDir, WORKTREE_ID_FILE)).trim();
  return id && isId(id) ? readConfig(worktreeConfigPath(id)) : undefined;
}

export function worktreeConfigPath(id: string): string {
  return privatePath("worktrees", `${id}.json`);
}

/** A worktree's own keys, laid over those of its repo. */
export function mergeWorktreeConfig(root: string, own: ConfigFile, repo: RepoConfig | undefined): RepoConfig {
  const [ours, theirs] = [JSON.parse(own.source), JSON.parse(repo?.source ?? "{}")];
  // Credentials come from the file that names their server, and from no other.
  const { endpoint, auth_env } = own.config.endpoint ? ours : theirs;
  const merged = { ...theirs, ...ours, endpoint, auth_env, waker: { ...theirs.waker, ...ours.waker } };
  const config = parseConfig(JSON.stringify(merged), own.path);
  const repoName = nameKey(repo?.config.agent_id ?? "");
  config.recipient_filters = config.recipient_filters.map((name) =>
    nameKey(name) === repoName ? config.agent_id : name,
  );
  return { ...own, root, config, endpointPath: own.config.endpoint ? undefined : repo?.path };
}

export function namedWorktrees(): string[] {
  const records = readRecords(privatePath("worktrees"), v.object({ worktree: v.string() }));
  return records.flatMap(({ worktree }) => worktreeRoot(worktree) ?? []);
}

function configAt(root: string): RepoConfig | undefined {
  const path = join(root, CONFIG_FILE);
  const file = readConfig(path);
  if (!file && isLink(path))
    throw new BusError("config", `${path} is a link that leads nowhere.`, "Mend it or remove it.");
  return file && { ...file, root };
}
