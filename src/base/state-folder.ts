import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { BusError, hasCode, toBusError } from "./error.ts";
import { isInside, isLink, isMissing, readAll } from "./files.ts";

// Sandboxed code may write to the state folder, and processes outside the sandbox use it. So no link in it is followed.
// The kernel is asked to refuse links, because a check that came before the open could be outrun.

const { O_RDONLY, O_WRONLY, O_CREAT, O_APPEND, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
/** macOS only: a link anywhere in the path is refused. */
const O_NOFOLLOW_ANY = 0x20000000;
const FLAGS = { read: O_RDONLY, write: O_WRONLY | O_CREAT, append: O_WRONLY | O_CREAT | O_APPEND };

export type Access = keyof typeof FLAGS;

/**
 * Runs `work` on an open file, or gives nothing if there is none to read. The path may lie outside the state folder,
 * as a config decides for its logs. Links are then the user's own, and are followed.
 */
export function withFile<Result>(
  stateDir: string,
  path: string,
  access: Access,
  work: (descriptor: number) => Result,
): Result | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = open(stateDir, path, access);
    return work(descriptor);
  } catch (error) {
    if (access === "read" && isMissing(error)) return undefined;
    throw toBusError(error, path);
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** A device, such as /dev/null for a log that is not wanted, reads as empty. */
export function readFile(stateDir: string, path: string, limit: number): string | undefined {
  return withFile(stateDir, path, "read", (descriptor) =>
    fs.fstatSync(descriptor).isFile() ? new TextDecoder().decode(readAll(descriptor, path, limit)) : "",
  );
}

export function writeFile(stateDir: string, path: string, text: string): void {
  withFile(stateDir, path, "write", (descriptor) => {
    fs.writeFileSync(descriptor, text);
    if (!fs.fstatSync(descriptor).isFile()) return;
    fs.ftruncateSync(descriptor, Buffer.byteLength(text));
    fs.fsyncSync(descriptor);
  });
}

export function appendFile(stateDir: string, path: string, text: string): void {
  withFile(stateDir, path, "append", (descriptor) => fs.writeFileSync(descriptor, text));
}

/** For a file that SQLite opens. It refuses links itself, but without saying why, and does not look for hard ones. */
export function assertPlain(path: string, stat = fs.lstatSync(path, { throwIfNoEntry: false })): void {
  if (stat && (!stat.isFile() || stat.nlink > 1)) throw notPlain(path);
}

function open(stateDir: string, path: string, access: Access): number {
  const flags = FLAGS[access] | O_NONBLOCK;
  if (!isInside(stateDir, path)) {
    if (access !== "read") fs.mkdirSync(dirname(path), { recursive: true });
    return fs.openSync(path, flags, 0o600);
  }
  if (access !== "read") fs.mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  const descriptor = openBelow(stateDir, relative(stateDir, path).split("/"), flags);
  const stat = fs.fstatSync(descriptor);
  if (stat.isFile() && stat.nlink <= 1) return descriptor;
  fs.closeSync(descriptor);
  throw notPlain(path);
}

/** `at` leads to the same folder as `folder`. On Linux it goes through a descriptor, so the way cannot be changed. */
function openBelow(folder: string, [name = "", ...rest]: string[], flags: number, at = folder): number {
  const isLinux = process.platform === "linux";
  const noLinks = isLinux ? O_NOFOLLOW : O_NOFOLLOW_ANY;
  const path = join(at, name);
  try {
    if (rest.length === 0) return fs.openSync(path, flags | noLinks, 0o600);
    if (flags & O_CREAT && !fs.lstatSync(path, { throwIfNoEntry: false })) fs.mkdirSync(path, { recursive: true });
    const descriptor = fs.openSync(path, O_RDONLY | O_DIRECTORY | noLinks);
    try {
      return openBelow(join(folder, name), rest, flags, isLinux ? `/proc/self/fd/${descriptor}` : path);
    } finally {
      fs.closeSync(descriptor);
    }
  } catch (error) {
    throw hasCode(error, "ELOOP", "ENXIO") || isLink(path) ? notPlain(join(folder, name)) : error;
  }
}

function notPlain(path: string): BusError {
  return new BusError(
    "other",
    `${path} is a link, or not a plain file. Sandboxed code can write to that folder, so it is not used.`,
    "Remove it, or put the real file there. To keep the store somewhere else, set state_dir.",
  );
}
