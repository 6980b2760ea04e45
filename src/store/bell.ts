import { type FSWatcher, watch, writeSync } from "node:fs";
import { join } from "node:path";
import { withFile } from "../base/state-folder.ts";

// After a change that others may be waiting for, a byte is written to this file.

const bellPath = (stateDir: string): string => join(stateDir, "bell");

/** Waiters also look every two seconds, so a bell that fails only makes them late. */
export async function ringBell(stateDir: string): Promise<void> {
  try {
    withFile(stateDir, bellPath(stateDir), "write", (descriptor) => writeSync(descriptor, "."));
  } catch {}
}

export function watchBell(stateDir: string, onRing: () => void): FSWatcher {
  withFile(stateDir, bellPath(stateDir), "write", () => {});
  return watch(bellPath(stateDir), onRing);
}
