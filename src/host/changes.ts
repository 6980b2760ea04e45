import { readFileSync, statSync } from "node:fs";
import { writeAtomically } from "../base/files.ts";

/** One step of a plan. Planning touches nothing, so a dry run is the plan without `apply`. */
export interface Change {
  summary: string;
  /** What goes into the file, for a dry run. Never a secret. */
  details?: string[];
  apply(): void | Promise<void>;
}

/** A file's text with any BOM still on it, so that an edit can put it back. */
export function currentText(path: string): string | undefined {
  return statSync(path, { throwIfNoEntry: false }) && readFileSync(path, "utf8");
}

/** No change, if the file already has this content. */
export function writeFile(
  path: string,
  content: string,
  options: { mode?: number; details?: string[] } = {},
): Change[] {
  const current = currentText(path);
  if (current === content) return [];
  const summary = `${current === undefined ? "create" : "update"} ${path}`;
  return [{ summary, details: options.details, apply: () => writeAtomically(path, content, options.mode) }];
}
