import { dirname, join, resolve } from "node:path";
import { readText, statOf, writeAtomically } from "../base/files.ts";
import { digest, parseJson } from "../protocol/packet.ts";
import { busHome, CONFIG_FILE, privatePath, userHome } from "./paths.ts";

export interface RepoConfig {
  root: string;
  path: string;
  source: string;
}

export interface Checkout {
  root: string;
  /** For a linked worktree: the checkout that it belongs to. */
  mainRoot?: string;
}

/** The nearest folder, from `start` up, that has a bus config or is the top of a repo. */
export async function findCheckout(start: string): Promise<Checkout | undefined> {
  const homes = await Promise.all([busHome(), userHome()].map(statOf));
  for (let root = start; root !== dirname(root); root = dirname(root)) {
    const [folder, git, config] = await Promise.all([".", ".git", CONFIG_FILE].map((name) => statOf(join(root, name))));
    // A home's config is the host's, even when the home is a repo.
    if (homes.some((home) => home?.ino === folder?.ino && home?.dev === folder?.dev)) return undefined;
    const mainRoot = git?.isFile() ? await mainRootOf(root) : undefined;
    if (config || mainRoot || git?.isDirectory()) return { root, mainRoot };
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
  if (!(await statOf(folder))) return [];
  const paths = await Array.fromAsync(new Bun.Glob("*.json").scan({ cwd: folder, absolute: true }));
  return (await Promise.all(paths.map(async (path) => String((await Bun.file(path).json()).root)))).sort();
}

async function configAt(root: string): Promise<RepoConfig | undefined> {
  const path = join(root, CONFIG_FILE);
  const source = await readText(path);
  return source === undefined ? undefined : { root, path, source };
}

/** Of the content, so that line endings and indentation need no new approval. */
function fingerprint({ source }: RepoConfig): string {
  return digest(JSON.stringify(parseJson(source) ?? source));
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
