import { closeSync, constants, openSync, readSync } from "node:fs";
import { BusError, hasCode } from "./error.ts";
import { MAX_FILE_BYTES, tooLarge } from "./files.ts";
import { MINUTE, SECOND } from "./time.ts";

const WRITER_TIMEOUT = 2 * SECOND;
/** A secrets manager may first ask its user. */
const ANSWER_TIMEOUT = MINUTE;

/** Reads a named pipe to its end. A blocking read would wait for ever on a pipe that nothing serves. */
export async function readPipe(path: string): Promise<string> {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const buffer = Buffer.allocUnsafe(MAX_FILE_BYTES + 1);
  const startedAt = performance.now();
  let length = 0;
  let hasWriter = false;
  try {
    while (performance.now() - startedAt < (hasWriter ? ANSWER_TIMEOUT : WRITER_TIMEOUT)) {
      const more = readSome(descriptor, buffer.subarray(length));
      if (more === 0 && hasWriter) return new TextDecoder().decode(buffer.subarray(0, length));
      hasWriter ||= more !== 0;
      length += more ?? 0;
      if (length > MAX_FILE_BYTES) throw tooLarge(path, MAX_FILE_BYTES);
      if (!more) await Bun.sleep(2);
    }
  } finally {
    closeSync(descriptor);
  }
  throw new BusError("config", `${path} is a pipe that gave no answer.`, "Start or unlock the program that serves it.");
}

/** 0 means that the pipe has no writer, and nothing that its writer is silent. */
function readSome(descriptor: number, into: Buffer): number | undefined {
  try {
    return readSync(descriptor, into);
  } catch (error) {
    if (hasCode(error, "EAGAIN")) return undefined;
    throw error;
  }
}
