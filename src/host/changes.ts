import { lstatSync, mkdirSync, readFileSync, readlinkSync, renameSync, statSync, symlinkSync } from "node:fs";
import { basename, dirname } from "node:path";
import { writeAtomically } from "../base/files.ts";
import { privatePath } from "../config/paths.ts";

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

/** Moves what is in our way. A link is moved itself, so nothing is written where it leads. */
export function setAside(path: string): Change {
  const aside = privatePath("replaced", `${basename(path)}.${Date.now()}`);
  const apply = (): void => {
    mkdirSync(dirname(aside), { recursive: true });
    renameSync(path, aside);
  };
  return { summary: `move ${path} to ${aside}`, apply };
}
