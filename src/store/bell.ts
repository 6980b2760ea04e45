import type { FSWatcher } from "node:fs";
import { join } from "node:path";
import { nodeFs } from "../base/files.ts";

// After a change that others may be waiting for, a file comes and goes in this folder. Its name cannot be guessed:
// sandboxed code may write here, and could turn a fixed name into a link to a file that we would then overwrite.

const bellFolder = (stateDir: string): string => join(stateDir, "bells");

export async function ringBell(stateDir: string): Promise<void> {
  const file = Bun.file(join(bellFolder(stateDir), crypto.randomUUID()));
  // Waiters also look every two seconds, so a bell that fails only makes them late.
  await Bun.write(file, ".")
    .then(() => file.delete())
    .catch(() => {});
}

export function watchBell(stateDir: string, onRing: () => void): FSWatcher {
  const { mkdirSync, watch } = nodeFs();
  let last: string | null | undefined;
  mkdirSync(bellFolder(stateDir), { recursive: true });
  return watch(bellFolder(stateDir), (_, name) => {
    if (name !== last || !name) onRing();
    last = name;
  });
}
