import { dirname } from "node:path";
import { hasCode } from "./error.ts";

/** Loading node:fs adds a third to start-up, so code on a hot path asks for it only when it must. */
export function nodeFs(): typeof import("node:fs") {
  return process.getBuiltinModule("node:fs");
}

function ignoreMissing(error: unknown): undefined {
  if (!hasCode(error, "ENOENT", "ENOTDIR")) throw error;
}

export function readText(path: string): Promise<string | undefined> {
  return Bun.file(path).text().catch(ignoreMissing);
}

/** What Bun gives as the time of a file that is not there. */
const NEVER = 2 ** 52 - 1;

/** True of a folder too. Unlike Bun's own `exists` and `stat`, it needs no second thread. */
export function exists(path: string): boolean {
  return Bun.file(path).lastModified !== NEVER;
}

/** Changes whenever the file is written, replaced or removed. */
export function versionOf(path: string): string {
  const file = Bun.file(path);
  return `${file.size}@${file.lastModified}`;
}

/** Replaces a file in one step, through any symlink, keeping its mode unless one is given. */
export function writeAtomically(path: string, content: string | Uint8Array, mode?: number): void {
  const fs = nodeFs();
  const existing = fs.statSync(path, { throwIfNoEntry: false });
  const target = existing ? fs.realpathSync(path) : path;
  const temporary = `${target}.${process.pid}.tmp`;
  fs.mkdirSync(dirname(target), { recursive: true });
  try {
    fs.writeFileSync(temporary, content, { flush: true });
    fs.chmodSync(temporary, mode ?? existing?.mode ?? 0o600);
    fs.renameSync(temporary, target);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}
