import { dirname, join, resolve } from "node:path";
import { exists, nodeFs, readText, versionOf, writeAtomically } from "../base/files.ts";
import { digest } from "../protocol/packet.ts";
import { type ConfigFile, readConfig } from "./parsed.ts";
import { busHome, CONFIG_FILE, privatePath, userHome } from "./paths.ts";

export interface RepoConfig extends ConfigFile {
  root: string;
}

export interface Checkout {
  root: string;
  /** For a linked worktree: the checkout that it belongs to. */
  mainRoot?: string;
}

/** The nearest folder, from `start` up, that has a bus config or is the top of a repo. */
export async function findCheckout(start: string): Promise<Checkout | undefined> {
  for (let root = start; root !== dirname(root); root = dirname(root)) {
    const isRepo = exists(`${root}/.git/`);
    const mainRoot = !isRepo && exists(`${root}/.git`) ? await mainRootOf(root) : undefined;
    // A home's config is the host's, even when the home is a repo.
    if (isHome(root)) return undefined;
    if (isRepo || mainRoot || exists(join(root, CONFIG_FILE))) return { root, mainRoot };
  }
  return undefined;
}

/** A worktree has its repo's config, unless it has a different one. */
export async function readRepoConfig({ root, mainRoot }: Checkout): Promise<RepoConfig | undefined> {
  const [own, main] = await Promise.all([configAt(root), mainRoot ? configAt(mainRoot) : undefined]);
  return main && (!own || fingerprint(own) === fingerprint(main)) ? main : own;
}

export async function approvalOf(config: RepoConfig): Promise<"approved" | "changed" | "unapproved"> {
  const approval = await readText(approvalPath(config.root));
  if (approval === undefined) return "unapproved";
  return approval === approvalText(config) ? "approved" : "changed";
}

export function approve(config: RepoConfig): void {
  writeAtomically(approvalPath(config.root), approvalText(config));
}

export function approvalPath(root: string): string {
  return privatePath("approved", `${digest(root)}.json`);
}

export function approvalText(config: RepoConfig): string {
  return `${JSON.stringify({ root: config.root, content: fingerprint(config) })}\n`;
}

export async function approvedRoots(): Promise<string[]> {
  const folder = privatePath("approved");
  if (!exists(folder)) return [];
  const paths = await Array.fromAsync(new Bun.Glob("*.json").scan({ cwd: folder, absolute: true }));
  return (await Promise.all(paths.map(async (path) => String((await Bun.file(path).json()).root)))).sort();
}

/** HOME may name its folder through a link. Folders that differ in their time need no closer look. */
function isHome(folder: string): boolean {
  const isSame = (home: string): boolean =>
    versionOf(home) === versionOf(folder) && nodeFs().realpathSync(home) === nodeFs().realpathSync(folder);
  return [busHome(), userHome()].some((home) => home === folder || isSame(home));
}

async function configAt(root: string): Promise<RepoConfig | undefined> {
  const file = await readConfig(join(root, CONFIG_FILE));
  return file && { ...file, root };
}

/** Of the content, so that line endings and indentation need no new approval. */
function fingerprint({ source }: RepoConfig): string {
  return digest(JSON.stringify(JSON.parse(source)));
}

async function mainRootOf(root: string): Promise<string | undefined> {
  const follow = async (folder: string, file: string): Promise<string | undefined> => {
    const target = await readText(join(folder, file));
    return target && resolve(folder, target.replace(/^gitdir:/, "").trim());
  };
  const gitDir = await follow(root, ".git");
  // The repo must point back, or any unpacked folder could claim to be its worktree.
  if (!gitDir || (await follow(gitDir, "gitdir")) !== join(root, ".git")) return undefined;
  const commonDir = await follow(gitDir, "commondir");
  return commonDir && (commonDir.endsWith("/.git") ? dirname(commonDir) : commonDir);
}
