import { lstatSync, mkdirSync, readdirSync, readlinkSync, renameSync, rmdirSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { explain, toBusError } from "../../base/error.ts";
import { isLink, MiB, notUtf8, readBytes, readOptional, statOf } from "../../base/files.ts";
import { isFolderWritable, isWritable, move, targetOf, writeWhole } from "../../base/write-file.ts";
import { privatePath } from "../../config/paths.ts";
import { recordMove, recordNewFolders } from "./journal.ts";

/** For other programs' settings and instructions. */
const MAX_EDITED_BYTES = 8 * MiB;

/** One step of a plan. Planning touches nothing, so a dry run is the plan without `apply`. */
export interface Change {
  summary: string;
  /** What goes into the file, for a dry run or for the user to add. Never a secret. */
  details?: string[];
  /** Why the user must make this change: we cannot write there. */
  obstacle?: string;
  apply(): void | Promise<void>;
}

export interface Plan {
  changes: Change[];
  /** What the user should know, whether or not anything changes. */
  remarks: string[];
}

export function combine(...plans: (Plan | Change[])[]): Plan {
  const all = plans.map((plan) => (Array.isArray(plan) ? { changes: plan, remarks: [] } : plan));
  return { changes: all.flatMap(({ changes }) => changes), remarks: all.flatMap(({ remarks }) => remarks) };
}

/** Each change is told once it has been made. Those that are left to the user come last, where they are seen. */
export async function carryOut(
  { changes, remarks }: Plan,
  isDryRun: boolean | undefined,
  tell: (lines: string[]) => Promise<void>,
): Promise<void> {
  for (const change of changes.filter(({ obstacle }) => !obstacle)) {
    if (!isDryRun) await change.apply();
    await tell(isDryRun ? [`would ${change.summary}`, ...indented(change)] : [change.summary]);
  }
  await tell(changes.filter(({ obstacle }) => obstacle).flatMap(byHand));
  await tell(changes.length > 0 ? remarks : ["Nothing needs changing.", ...remarks]);
}

export function byHand(change: Change): string[] {
  return [`${change.obstacle} Do this by hand: ${change.summary}`, ...indented(change)];
}

/** For a step of `uninstall`, which goes on past a file that it cannot edit. */
export function orByHand(summary: string, plan: () => Change[]): Change[] {
  try {
    return plan();
  } catch (error) {
    return [{ summary, obstacle: explain(toBusError(error)), apply() {} }];
  }
}

/** The text of a file that is to be edited. Any BOM stays on it, so that the edit can put it back. */
export function currentText(path: string): string | undefined {
  // Some people link a file to /dev/null to turn it off.
  const bytes = statOf(path)?.isCharacterDevice() ? undefined : readBytes(path, MAX_EDITED_BYTES);
  try {
    return bytes && new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw notUtf8(path);
  }
}

/** For a look that decides nothing about the file itself, and so must not fail. */
export function peekText(path: string): string {
  return readOptional(path, MAX_EDITED_BYTES);
}

/** No change, if the file already has this content. `isFresh`: an earlier step clears the way. */
export function writeFile(
  path: string,
  content: string,
  options: { mode?: number; details?: string[]; isFresh?: boolean } = {},
): Change[] {
  const current = options.isFresh ? undefined : currentText(path);
  if (current === content) return [];
  const summary = `${current === undefined ? "create" : "update"} ${path}`;
  const obstacle = options.isFresh || isWritable(path) ? undefined : readOnly(path);
  const apply = (): void => {
    recordNewFolders(path);
    writeWhole(path, content, options.mode);
  };
  return [{ summary, details: options.details, obstacle, apply }];
}

/** For a file that is all ours and has no secret. A user who must create it is shown its text. */
export function writeOwnFile(path: string, content: string, mode?: number): Change[] {
  return writeFile(path, content, { mode }).map((change) =>
    change.obstacle ? { ...change, details: content.trimEnd().split("\n") } : change,
  );
}

export function writeLink(path: string, target: string, isFresh = false): Change[] {
  if (!isFresh && isLink(path) && readlinkSync(path) === target) return [];
  const apply = (): void => {
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(target, `${path}.${process.pid}.tmp`);
    renameSync(`${path}.${process.pid}.tmp`, path);
  };
  return [{ summary: `link ${path} to ${target}`, obstacle: isFresh ? undefined : folderObstacle(path), apply }];
}

export function remove(path: string): Change[] {
  if (!isThere(path)) return [];
  const apply = (): void => rmSync(path, { recursive: true, force: true });
  return [{ summary: `remove ${path}`, obstacle: folderObstacle(path), apply }];
}

/** Removes our files from a folder, and then the folders that this leaves empty. What the user has added stays. */
export function removeFiles(folder: string, names: string[]): Change[] {
  const paths = names.map((name) => join(folder, name));
  const apply = (): void => {
    for (const path of paths) rmSync(path, { force: true });
    removeEmptyFolders([folder, ...paths.map(dirname)]);
  };
  return remove(folder).map((change) => ({ ...change, apply }));
}

export function removeEmptyFolders(folders: string[]): void {
  for (const folder of folders.toSorted().reverse()) {
    if (!isLink(folder) && statOf(folder)?.isDirectory() && readdirSync(folder).length === 0) rmdirSync(folder);
  }
}

/** Moves what is in our way. */
export function setAside(path: string): Change {
  const aside = privatePath("replaced", `${basename(path)}.${Date.now()}`);
  const apply = (): void => {
    move(path, aside);
    recordMove(path, aside);
  };
  return { summary: `move ${path} to ${aside}`, obstacle: folderObstacle(path), apply };
}

/** True of a link that leads nowhere too. */
export function isThere(path: string): boolean {
  return !!statOf(dirname(path))?.isDirectory() && lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

function folderObstacle(path: string): string | undefined {
  return isFolderWritable(dirname(path)) ? undefined : readOnly(dirname(path));
}

function readOnly(path: string): string {
  let nearest = targetOf(path);
  while (!statOf(nearest)) nearest = dirname(nearest);
  if (nearest !== targetOf(path) && !statOf(nearest)?.isDirectory()) return `${nearest} is not a folder.`;
  return `${path}${isLink(path) ? ` links to ${targetOf(path)}, which` : ""} is read-only.`;
}

function indented({ details = [] }: Change): string[] {
  return details.map((detail) => `    ${detail}`);
}
