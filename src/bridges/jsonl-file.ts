import { fchmodSync, fstatSync, readSync, writeFileSync } from "node:fs";
import { statOf } from "../base/files.ts";
import { withFile } from "../base/state-folder.ts";

/** A device, such as /dev/null for a file that is not wanted, stays empty. */
export function sizeOf(path: string): number {
  const stat = statOf(path);
  return stat?.isFile() ? stat.size : 0;
}

export function readRange(stateDir: string, path: string, start: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  const read = withFile(stateDir, path, "read", (descriptor) => readSync(descriptor, buffer, 0, length, start));
  return buffer.subarray(0, read ?? 0);
}

export function appendPrivately(stateDir: string, path: string, text: string): void {
  withFile(stateDir, path, "append", (descriptor) => {
    if (fstatSync(descriptor).isFile()) fchmodSync(descriptor, 0o600);
    writeFileSync(descriptor, text);
  });
}
