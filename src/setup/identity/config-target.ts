import { basename, join } from "node:path";
import { BusError } from "../../base/error.ts";
import { approvalOf, approvalPath, approvalText, readApproval } from "../../config/approval.ts";
import type { Checkout } from "../../config/checkout.ts";
import { type Host, identityFrom } from "../../config/identity.ts";
import { CONFIG_FILE } from "../../config/paths.ts";
import {
  mergeWorktreeConfig,
  type RepoConfig,
  readMainConfig,
  readRepoConfig,
  readWorktreeConfig,
  WORKTREE_ID_FILE,
  worktreeConfigPath,
} from "../../config/repo.ts";
import { type Config, type ConfigFile, parseConfig } from "../../config/schema.ts";
import { isName } from "../../protocol/names.ts";
import { newId } from "../../protocol/packet.ts";
import { namesIn } from "../../protocol/title.ts";
import { type Change, remove, writeFile } from "../plan/changes.ts";
import { JsonFile } from "../plan/json-file.ts";

// Which file `setup --repo` writes: the one that the repo shares, or a worktree's own.

export class ConfigEditor extends JsonFile {
  get config(): Config {
    return parseConfig(this.source, this.path);
  }

  get contents(): ConfigFile {
    return { path: this.path, source: this.source, config: this.config };
  }
}

export interface Target {
  file: ConfigEditor;
  agent: string;
  oldName: string | undefined;
  /** How far a rename reaches, in words. */
  place: string;
  /** The config as the edits so far would make it. */
  current(): RepoConfig;
  changes(): Change[];
}

export function repoTarget(
  host: Host,
  checkout: Checkout,
  choices: { agent?: string; endpoint?: string; topic?: string },
): Target {
  const inUse = readRepoConfig(checkout);
  // Approving our edit would approve the rest of the file too, which may be a stranger's.
  if (inUse && approvalOf(inUse.root, inUse.source) !== "approved") {
    const next = "Read it and run `ntfy-bus trust`, or remove it. Then run this again.";
    throw new BusError("config", `${inUse.path} is there already and has not been approved.`, next);
  }
  const [main, own] = [readMainConfig(checkout), readWorktreeConfig(checkout)];
  const nameIn = (config?: RepoConfig): string | undefined => config && identityFrom(host, config).name;
  const oldName = own?.config.agent_id ?? nameIn(inUse);
  // A bare repo has no main checkout, so its first name is for all of its worktrees.
  const isForAll = !checkout.worktreeDir || (!oldName && checkout.bareDir !== undefined);
  const agent = choices.agent ?? oldName ?? nameFrom(basename(isForAll ? checkout.mainRoot : checkout.root, ".git"));
  const onlyHere = `the worktree ${checkout.root} only`;
  if (!isForAll && agent !== nameIn(main))
    return { ...worktreeTarget(checkout, inUse, own), agent, oldName, place: onlyHere };
  if (own && (choices.endpoint || choices.topic)) {
    const next = "First give only --agent. A later --endpoint or --topic is then for the whole repo.";
    throw new BusError("usage", `With the name ${agent}, this worktree goes back to its repo's config.`, next);
  }
  const shared = sharedTarget(checkout, inUse, main, own);
  return { ...shared, agent, oldName, place: own ? onlyHere : `all of ${shared.current().root}` };
}

export function nameFrom(text: string): string {
  const name = namesIn(text).join("-").slice(0, 60);
  return isName(name) ? name : "agent";
}

type Editing = Pick<Target, "file" | "current" | "changes">;

function worktreeTarget({ root, worktreeDir = "" }: Checkout, inUse?: RepoConfig, own?: ConfigFile): Editing {
  const id = own ? basename(own.path, ".json") : newId();
  // What a config in the worktree itself says is taken along, so that git can restore that file.
  const file = new ConfigEditor(worktreeConfigPath(id), false, inUse?.root === root ? inUse.source : "");
  file.set(["worktree"], worktreeDir);
  return {
    file,
    current: () => mergeWorktreeConfig(root, file.contents, inUse),
    changes: () => [...file.changes(), ...writeFile(join(worktreeDir, WORKTREE_ID_FILE), `${id}\n`)],
  };
}

function sharedTarget(
  { mainRoot, bareDir }: Checkout,
  inUse?: RepoConfig,
  main?: RepoConfig,
  own?: ConfigFile,
): Editing {
  // A bare repo's config moves beside it, since any one worktree may be removed.
  const moved = bareDir && inUse?.root === main?.root && inUse?.root !== mainRoot ? inUse : undefined;
  const root = moved ? mainRoot : (inUse?.root ?? mainRoot);
  const file = new ConfigEditor(join(root, CONFIG_FILE), false, moved?.source);
  const approval = (): Change[] =>
    writeFile(approvalPath(root), approvalText(root, file.source, readApproval(moved?.root ?? root)));
  return {
    file,
    current: () => ({ ...file.contents, root }),
    changes: () => [
      ...file.changes(inUse && !moved ? undefined : 0o644),
      ...approval().map((change) => ({ ...change, summary: `approve ${file.path}` })),
      ...(moved ? remove(approvalPath(moved.root)) : []),
      ...(own ? remove(own.path) : []),
    ],
  };
}
