import { readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { exists, isLink, isSameFile, readOptional, statOf } from "../base/files.ts";
import { targetOf } from "../base/write-file.ts";
import { busHome, CONFIG_FILE, userHome } from "./paths.ts";

/** A folder that can have an identity: the top of a repo, or any folder with a bus config. */
export interface Checkout {
  root: string;
  /** Where the config is that all checkouts of the repo share. For a linked worktree, that is not `root`. */
  mainRoot: string;
  /** The git folder of a bare repo, which has no main checkout. */
  bareDir?: string;
  /** A linked worktree's own git folder. It stays the same when the worktree is moved. */
  worktreeDir?: string;
  /** It was a worktree of this repo, but one of the two was moved without git. */
  formerRoot?: string;
}

/** The nearest checkout, from `start` up. A submodule is a repo like any other. */
export function findCheckout(start: string): Checkout | undefined {
  for (let root = start; root !== dirname(root); root = dirname(root)) {
    // A home's config is the host's, even when the home is a repo.
    if (isHome(root)) return undefined;
    if (exists(join(root, ".git"))) return repoAt(root);
    if (basename(root) !== ".git" && isBare(root))
      return { root: mainRootOf(root), mainRoot: mainRootOf(root), bareDir: root };
    if (isBare(join(root, ".bare"))) return { root, mainRoot: root, bareDir: join(root, ".bare") };
    if (hasConfig(root)) return { root, mainRoot: root };
  }
  return undefined;
}

export function hasConfig(root: string): boolean {
  return exists(join(root, CONFIG_FILE)) || isLink(join(root, CONFIG_FILE));
}

/** Where git last saw each linked worktree. */
export function worktreeRoots(commonDir: string): string[] {
  const folder = join(commonDir, "worktrees");
  return (exists(folder) ? readdirSync(folder) : []).flatMap((name) => worktreeRoot(join(folder, name)) ?? []);
}

export function worktreeRoot(worktreeDir: string): string | undefined {
  const pointer = follow(worktreeDir, "gitdir");
  return pointer && dirname(pointer);
}

export function isHome(folder: string): boolean {
  return [busHome(), userHome()].some((home) => isSameFile(home, folder));
}

export function gitDirOf(root: string): string | undefined {
  return statOf(join(root, ".git"))?.isDirectory() ? join(root, ".git") : follow(root, ".git");
}

function repoAt(root: string): Checkout {
  const gitDir = gitDirOf(root);
  if (!gitDir) return { root, mainRoot: root };
  if (basename(dirname(gitDir)) !== "worktrees") {
    return { root, mainRoot: root, bareDir: dirname(gitDir) === root && isBare(gitDir) ? gitDir : undefined };
  }
  const commonDir = targetOf(dirname(dirname(gitDir)));
  const mainRoot = mainRootOf(commonDir);
  const registered = worktreeRoot(gitDir) ?? "";
  // The repo must point back from a folder of its own, or any unpacked folder could claim to be its worktree.
  if (!isSameFile(registered, root))
    return { root, mainRoot: root, formerRoot: exists(registered) ? undefined : mainRoot };
  return { root, mainRoot, worktreeDir: gitDir, bareDir: isBare(commonDir) ? commonDir : undefined };
}

/** A hidden git folder, such as `.git` or `.bare`, belongs to the folder that holds it. */
function mainRootOf(commonDir: string): string {
  const isHidden = basename(commonDir).startsWith(".") && !isHome(dirname(commonDir));
  // A submodule's git folder lies in the superproject, and names its checkout.
  const checkout = /^\s*worktree\s*=\s*"?(.*?)"?\s*$/im.exec(readOptional(join(commonDir, "config")))?.[1];
  if (checkout) return resolve(commonDir, checkout);
  return isHidden ? dirname(commonDir) : commonDir;
}

function isBare(gitDir: string): boolean {
  const says = (file: string): boolean => /^\s*bare\s*=\s*true\b/im.test(readOptional(join(gitDir, file)));
  return exists(join(gitDir, "HEAD")) && (says("config") || says("config.worktree"));
}

/** The path that one of git's pointer files holds. */
function follow(folder: string, file: string): string | undefined {
  const target = readOptional(join(folder, file))
    .replace(/^gitdir:/, "")
    .trim();
  return target && !target.includes("\0") ? resolve(folder, target) : undefined;
}
