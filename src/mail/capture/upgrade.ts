import { versionOf } from "../../base/files.ts";
import { programPath } from "../../config/program-path.ts";

const HANDOVER_VARIABLE = "NTFY_BUS_HANDOVER";

const binary = programPath();
let binaryVersion = versionOf(binary);
const handedOver = process.env[HANDOVER_VARIABLE];
delete process.env[HANDOVER_VARIABLE];

/** What the previous binary of this process passed on: a deadline, or how far it had printed. */
export function inheritedNumber(): number | undefined {
  return handedOver ? Number(handedOver) : undefined;
}

export function wasHandedOver(): boolean {
  return handedOver !== undefined;
}

/** True once, when the installed binary has been replaced by one that runs. */
export function isUpgraded(): boolean {
  const current = versionOf(binary);
  if (current === binaryVersion) return false;
  binaryVersion = current;
  try {
    return Bun.spawnSync([binary, "--version"]).success;
  } catch {
    return false;
  }
}

/** Becomes the installed binary. The pid and the pipes stay, so a harness or a unit notices nothing. */
export function handOver(carry?: number): void {
  process.execve?.(binary, [binary, ...process.argv.slice(2)], {
    ...process.env,
    [HANDOVER_VARIABLE]: String(carry ?? ""),
  });
}
