import { join } from "node:path";
import * as v from "valibot";
import { readOptional, statOf } from "../base/files.ts";
import { nameKey } from "../protocol/names.ts";
import { digest, parseJson } from "../protocol/packet.ts";
import { approvalPath, fingerprint, readApproval } from "./approval.ts";
import { type Checkout, worktreeRoot, worktreeRoots } from "./checkout.ts";
import { CONFIG_FILE, privatePath } from "./paths.ts";
import { readRecords } from "./records.ts";
import { type ConfigFile, parseConfig, readConfig } from "./schema.ts";

export interface RepoConfig extends ConfigFile {
  root: string;
}

/** The repo's config that counts in this checkout. A worktree has its repo's, unless it has a different one. */
export function readRepoConfig(checkout: Checkout): RepoConfig | undefined {
  const own = configAt(checkout.root);
  const shared = sharedRoot(checkout);
  const main = shared === checkout.root ? undefined : configAt(shared);
  if (!own || !main) return own ?? main;
  const content = fingerprint(own.source);
  if (content === fingerprint(main.source)) return main;
  const isOutdated = readApproval(main.root)?.earlier.includes(content) && readApproval(own.root)?.content !== content;
  return isOutdated ? main : own;
}

/** Where a linked worktree's own name is kept. It is outside the work tree, so that git never spreads it. */
export function worktreeConfigPath({ worktreeDir }: Checkout): string | undefined {
  return worktreeDir && privatePath("worktrees", `${digest(worktreeDir)}.json`);
}

/** A worktree's own keys, laid over those of its repo. */
export function worktreeConfig(root: string, own: ConfigFile, repo: RepoConfig | undefined): RepoConfig {
  const [ours, theirs] = [JSON.parse(own.source), JSON.parse(repo?.source ?? "{}")];
  const config = parseConfig(
    JSON.stringify({ ...theirs, ...ours, waker: { ...theirs.waker, ...ours.waker } }),
    own.path,
  );
  const repoName = nameKey(repo?.config.agent_id ?? "");
  config.recipient_filters = config.recipient_filters.map((name) =>
    nameKey(name) === repoName ? config.agent_id : name,
  );
  return { ...own, root, config };
}

export function namedWorktrees(): string[] {
  const records = readRecords(privatePath("worktrees"), v.object({ worktree: v.string() }));
  return records.flatMap(({ worktree }) => worktreeRoot(worktree) ?? []);
}

/** In a bare repo that has no config beside it, the worktree that was approved first stands for the main checkout. */
function sharedRoot({ mainRoot, bareDir }: Checkout): string {
  if (!bareDir || statOf(join(mainRoot, CONFIG_FILE))) return mainRoot;
  const approvedAt = (root: string): number => statOf(approvalPath(root))?.mtimeMs ?? 0;
  const approved = worktreeRoots(bareDir).filter(
    (root) => approvedAt(root) > 0 && parseJson(readOptional(join(root, CONFIG_FILE))),
  );
  return approved.sort((a, b) => approvedAt(a) - approvedAt(b))[0] ?? mainRoot;
}

function configAt(root: string): RepoConfig | undefined {
  const file = readConfig(join(root, CONFIG_FILE));
  return file && { ...file, root };
}
