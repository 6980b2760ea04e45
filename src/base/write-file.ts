import * as fs from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { hasCode, toBusError } from "./error.ts";
import { isLink, notAFile, statOf } from "./files.ts";

/** The most links that Linux follows. Past that, opening the path reports the loop. */
const MAX_LINKS = 40;

/**
 * Writes a whole file where its links lead, keeping its mode unless one is given. The file is replaced in one step
 * where that changes nothing else about it, and is otherwise written in place.
 */
export function writeWhole(path: string, content: string, mode?: number): void {
  try {
    const target = targetOf(path);
    const stat = statOf(target);
    if (stat && !stat.isFile()) throw notAFile(path, stat);
    if (stat || isLink(target)) {
      const isOnlyOurs = stat?.nlink === 1 && stat.uid === process.getuid?.();
      if (!isOnlyOurs || !tryToReplace(target, content, mode ?? stat.mode)) overwrite(target, content, mode);
      return;
    }
    fs.mkdirSync(dirname(target), { recursive: true });
    replace(target, content, mode ?? 0o600);
  } catch (error) {
    throw toBusError(error, path);
  }
}

/** Where a path leads, whether or not anything is there yet. */
export function targetOf(path: string, links = 0): string {
  if (statOf(path)) return fs.realpathSync(path);
  const place = join(targetOf(dirname(path), links), basename(path));
  if (!isLink(place) || links >= MAX_LINKS) return place;
  return targetOf(resolve(dirname(place), fs.readlinkSync(place)), links + 1);
}

/** Whether `writeWhole` can work. A file with no write bit is meant to stay as it is, even for root. */
export function isWritable(path: string): boolean {
  const target = targetOf(path);
  const stat = statOf(target);
  return stat ? stat.isFile() && mayWrite(target) : isFolderWritable(dirname(target));
}

/** Whether entries can be made in this folder, or the folder itself can be made. */
export function isFolderWritable(folder: string): boolean {
  const target = targetOf(folder);
  const stat = statOf(target);
  return stat ? stat.isDirectory() && mayWrite(target) : isFolderWritable(dirname(target));
}

/** A link is moved itself, so nothing is written where it leads. */
export function move(from: string, to: string): void {
  fs.mkdirSync(dirname(to), { recursive: true });
  try {
    fs.renameSync(from, to);
  } catch (error) {
    if (!hasCode(error, "EXDEV")) throw error;
    fs.cpSync(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    fs.rmSync(from, { recursive: true });
  }
}

function mayWrite(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.W_OK);
    return (fs.statSync(path).mode & 0o222) !== 0;
  } catch {
    return false;
  }
}

/** A bind-mounted file cannot be replaced, and nor can one whose folder is read-only. */
function tryToReplace(target: string, content: string, mode: number): boolean {
  try {
    replace(target, content, mode);
    return true;
  } catch (error) {
    if (hasCode(error, "EBUSY", "EXDEV", "EROFS", "EACCES", "EPERM")) return false;
    throw error;
  }
}

function replace(target: string, content: string, mode: number): void {
  const temporary = `${target}.${crypto.randomUUID().slice(0, 8)}.tmp`;
  const descriptor = fs.openSync(temporary, "wx", 0o600);
  try {
    fs.writeFileSync(descriptor, content);
    fs.fchmodSync(descriptor, mode);
    fs.fsyncSync(descriptor);
    fs.renameSync(temporary, target);
  } finally {
    fs.closeSync(descriptor);
    fs.rmSync(temporary, { force: true });
  }
}

/** The file is made long enough first, so that a full disk fails before any of the old text is lost. */
function overwrite(target: string, content: string, mode: number | undefined): void {
  const descriptor = fs.openSync(target, "r+");
  const bytes = Buffer.from(content);
  const { size } = fs.fstatSync(descriptor);
  let length = size;
  const writeFrom = (start: number): void => {
    for (let at = start; at < bytes.length; ) at += fs.writeSync(descriptor, bytes, at, bytes.length - at, at);
  };
  try {
    if (mode !== undefined) fs.fchmodSync(descriptor, mode);
    writeFrom(size);
    writeFrom(0);
    length = bytes.length;
  } finally {
    fs.ftruncateSync(descriptor, length);
    fs.fsyncSync(descriptor);
    fs.closeSync(descriptor);
  }
}
