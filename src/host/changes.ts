import { lstatSync, mkdirSync, readFileSync, readlinkSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { basename, dirname } from "node:path";
import { writeAtomically } from "../base/files.ts";
import { privatePath } from "../config/paths.ts";
import { noteMove } from "./journal.ts";

/** One step of a plan. Planning touches nothing, so a dry run is the plan without `apply`. */
export interface Change {
  summary: string;
  /** What goes into the file, for a dry run. Never a secret. */
  details?: string[];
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

/** Each change is told once it has been made. */
export async function carryOut(
  { changes, remarks }: Plan,
  isDryRun: boolean | undefined,
  tell: (lines: string[]) => Promise<void>,
): Promise<void> {
  for (const { summary, details = [], apply } of changes) {
    if (!isDryRun) await apply();
    await tell(isDryRun ? [`would ${summary}`, ...details.map((detail) => `    ${detail}`)] : [summary]);
  }
  await tell(changes.length > 0 ? remarks : ["Nothing needs changing.", ...remarks]);
}

/** A file's text with any BOM still on it, so that an edit can put it back. */
export function currentText(path: string): string | undefined {
  return statSync(path, { throwIfNoEntry: false }) && readFileSync(path, "utf8");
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
  return [{ summary, details: options.details, apply: () => writeAtomically(path, content, options.mode) }];
}

export function writeLink(path: string, target: string): Change[] {
  if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() && readlinkSync(path) === target) return [];
  const apply = (): void => {
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(target, `${path}.${process.pid}.tmp`);
    renameSync(`${path}.${process.pid}.tmp`, path);
  };
  return [{ summary: `link ${path} to ${target}`, apply }];
}

export function remove(path: string): Change[] {
  if (!lstatSync(path, { throwIfNoEntry: false })) return [];
  return [{ summary: `remove ${path}`, apply: () => rmSync(path, { recursive: true }) }];
}

/** Moves what is in our way. A link is moved itself, so nothing is written where it leads. */
export function setAside(path: string): Change {
  const aside = privatePath("replaced", `${basename(path)}.${Date.now()}`);
  const apply = (): void => {
    mkdirSync(dirname(aside), { recursive: true });
    renameSync(path, aside);
    noteMove(path, aside);
  };
  return { summary: `move ${path} to ${aside}`, apply };
}
