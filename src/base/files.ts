import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, type Stats, statSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import { BusError, hasCode, toBusError } from "./error.ts";

export const MiB = 1024 * 1024;
/** For configs, `.env` files and the small files that we keep ourselves. */
export const MAX_FILE_BYTES = MiB;

export function isMissing(error: unknown): boolean {
  return hasCode(error, "ENOENT", "ENOTDIR");
}

/** What a path leads to, or nothing if that cannot be seen. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function exists(path: string): boolean {
  return statOf(path) !== undefined;
}

export function isLink(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === true;
  } catch {
    return false;
  }
}

export function isSameFile(first: string, second: string): boolean {
  const [a, b] = [statOf(first), statOf(second)];
  return !!a && a.dev === b?.dev && a.ino === b.ino;
}

/** True of the folder itself too. Links are not resolved. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith("../") && !isAbsolute(way);
}

/** Changes whenever the file is written, replaced or removed. Reading a pipe changes its time, so that is left out. */
export function versionOf(path: string): string {
  const stat = statOf(path);
  return stat?.isFile() ? `${stat.size}@${stat.mtimeMs}` : String(stat?.ino);
}

/** A file's bytes, or nothing if there is no such file. Opening it never blocks. */
export function readBytes(path: string, limit = MAX_FILE_BYTES): Buffer | undefined {
  const stat = statOf(path);
  if (stat && !stat.isFile()) throw notAFile(path, stat);
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    return readAll(descriptor, path, limit);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw toBusError(error, path);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** For a file that is only read. Bytes that are not UTF-8 become U+FFFD, so never write the result back. */
export function readText(path: string, limit?: number): string | undefined {
  const bytes = readBytes(path, limit);
  return bytes && new TextDecoder().decode(bytes);
}

/** For a file that nothing depends on. One that cannot be read counts as empty. */
export function readOptional(path: string, limit?: number): string {
  try {
    return readText(path, limit) ?? "";
  } catch {
    return "";
  }
}

/** Files under /proc claim a size of 0, so the limit is also held while reading. */
export function readAll(descriptor: number, path: string, limit: number): Buffer {
  const { size } = fstatSync(descriptor);
  const chunks: Buffer[] = [];
  for (let total = 0; Math.max(total, size) <= limit; ) {
    const chunk = Buffer.allocUnsafe(Math.max(size - total, 4096));
    const length = readSync(descriptor, chunk);
    if (length === 0) return Buffer.concat(chunks);
    chunks.push(chunk.subarray(0, length));
    total += length;
  }
  throw tooLarge(path, limit);
}

export function tooLarge(path: string, limit: number): BusError {
  const next = "Check that it is the right file, and shorten it or move it away.";
  return new BusError("config", `${path} is larger than the limit of ${limit / MiB} MiB.`, next);
}

export function notAFile(path: string, stat: Stats): BusError {
  const kind = stat.isDirectory() ? "a folder" : stat.isFIFO() ? "a pipe" : "a device or a socket";
  const problem = `${path} ${isLink(path) ? "links to" : "is"} ${kind}, not a file.`;
  return new BusError("config", problem, "Remove it, or put a file in its place.");
}

export function notUtf8(path: string): BusError {
  return new BusError(
    "config",
    `${path} is not UTF-8, so it was left alone.`,
    "Save it as UTF-8, then run this again.",
  );
}
