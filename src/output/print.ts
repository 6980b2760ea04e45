import { isatty } from "node:tty";
import { BusError, codeOf } from "../base/error.ts";
import { readOptional } from "../base/files.ts";

const CLOSE_ON_EXEC = 0o2000000;

/** Resolves only when stdout has taken every byte. Callers mark mail as read after that. */
export async function write(data: string | Uint8Array): Promise<void> {
  try {
    if (data.length > 0) await Bun.write(Bun.stdout, data);
  } catch (error) {
    throw outputError(codeOf(error));
  }
}

export function printLines(lines: readonly string[]): Promise<void> {
  return write(lines.map((line) => `${line}\n`).join(""));
}

export function printJson(objects: readonly unknown[]): Promise<void> {
  return printLines(objects.map((object) => JSON.stringify(object)));
}

export function isTerminal(descriptor: 0 | 1 | 2): boolean {
  return isatty(descriptor);
}

/**
 * Bun puts /dev/null in the place of a closed stdout, so writing to it succeeds. Its stand-in is close-on-exec, which
 * an inherited descriptor cannot be. Only Linux shows that flag.
 */
export function assertStdoutOpen(): void {
  const flags = /^flags:\s*(\d+)/m.exec(readOptional("/proc/self/fdinfo/1"))?.[1] ?? "0";
  if (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) throw outputError("it is closed");
}

function outputError(reason: string): BusError {
  const next = "Nothing was marked as read. Run the command again with a working stdout.";
  return new BusError("other", `Cannot write to stdout (${reason}).`, next);
}
