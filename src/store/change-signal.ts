import { watch, writeSync } from "node:fs";
import { join } from "node:path";
import { withFile } from "../base/state-folder.ts";

export interface ChangeSignal {
  send(): void;
  /** Gives a function that ends the watch. */
  watch(listener: () => void): () => void;
}

/** A byte that is written to a watched file. Waiters also look every two seconds, so a lost signal only makes them late. */
export function fileSignal(stateDir: string): ChangeSignal {
  const path = join(stateDir, "changed");
  return {
    send(): void {
      try {
        withFile(stateDir, path, "write", (descriptor) => writeSync(descriptor, "."));
      } catch {
        // Whoever watches the file reports what is wrong with it.
      }
    },
    watch(listener) {
      withFile(stateDir, path, "write", () => {});
      const watcher = watch(path, listener);
      return () => watcher.close();
    },
  };
}
