import { versionOf } from "../base/files.ts";
import { programPath } from "../config/program-path.ts";
import type { Upgrade } from "../runtime/run-loop.ts";

const HANDOVER_VARIABLE = "NTFY_BUS_HANDOVER";

/** Watches the installed binary. A process becomes a new one with its pid and its pipes, so a harness or a unit notices nothing. */
export function watchBinary(): Upgrade {
  const binary = programPath();
  let version = versionOf(binary);
  let isReady = false;
  const inherited = process.env[HANDOVER_VARIABLE];
  delete process.env[HANDOVER_VARIABLE];
  return {
    inherited: inherited === undefined ? undefined : { state: inherited ? Number(inherited) : undefined },
    isReady() {
      if (versionOf(binary) === version) return isReady;
      version = versionOf(binary);
      isReady = runs(binary);
      return isReady;
    },
    handOver(state) {
      process.execve?.(binary, [binary, ...process.argv.slice(2)], {
        ...process.env,
        [HANDOVER_VARIABLE]: String(state ?? ""),
      });
    },
  };
}

function runs(binary: string): boolean {
  try {
    return Bun.spawnSync([binary, "--version"]).success;
  } catch {
    return false;
  }
}
