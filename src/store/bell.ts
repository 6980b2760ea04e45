import type { FSWatcher } from "node:fs";
import { join } from "node:path";
import { nodeFs } from "../base/files.ts";
import { newId } from "../protocol/packet.ts";

// After a change that others may be waiting for, a file comes and goes in this folder. Its name cannot be guessed:
// sandboxed code may write here, and could turn a fixed name into a link to a file that we would then overwrite.

const bellFolder = (stateDir: string): string => join(stateDir, "bells");

const undeleted = new Set<string>();
process.once("exit", () => {
  for (const path of undeleted) nodeFs().rmSync(path, { force: true });
});

/** Waiters also look every two seconds, so a bell that fails only makes them late. */
export async function ringBell(stateDir: string): Promise<void> {
  const path = join(bellFolder(stateDir), newId(16));
  if (!(await Bun.write(path, ".").catch(() => 0))) return;
  // Deleting takes another thread, which is not worth waiting for.
  undeleted.add(path);
  Bun.file(path)
    .delete()
    .then(
      () => undeleted.delete(path),
      () => {},
    );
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
