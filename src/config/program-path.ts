import { readlinkSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { exists, isInside, isLink, isSameFile } from "../base/files.ts";
import { privatePath } from "./paths.ts";

/** A link to the binary, which `setup` makes. A plugin's launcher and the notify hook find the binary by it. */
export const programLink = (): string => privatePath("ntfy-bus");

/** The path to record for this binary: one that still leads to it after an upgrade. */
export function programPath(): string {
  const started = process.argv0.includes("/") ? [process.argv0] : [];
  return stablePath(process.execPath, "ntfy-bus", programLink(), started);
}

/**
 * Package managers keep each version in a folder of its own, behind a link that they move. So any link that leads to
 * the program is better than its real path. `ownLink` is where we recorded it last time.
 */
export function stablePath(real: string, name: string, ownLink: string, more: string[] = []): string {
  const onPath = (process.env.PATH ?? "")
    .split(":")
    .flatMap((folder) => (isAbsolute(folder) ? join(folder, name) : []));
  const isStable = (path: string): boolean => path !== real && isSameFile(path, real);
  const known = [ownLink, ...more, ...onPath].map((path) => pastOurLinks(resolve(path)));
  const stable = [...known, ...besideVersions(real)].filter(isStable);
  // A link higher up, such as one for the home, still leads through the version's own folder.
  const version = dirname(real)
    .split("/")
    .findLast((folder) => /\d/.test(folder));
  return stable.find((path) => !path.includes(`/${version}/`)) ?? stable[0] ?? real;
}

/** Our own links are about to be pointed at the result, so they cannot be it. */
function pastOurLinks(path: string): string {
  const isOurs = isInside(privatePath(), path) || exists(join(path, "..", "..", ".claude-plugin"));
  return isOurs && isLink(path) ? resolve(dirname(path), readlinkSync(path)) : path;
}

/** mise puts the version's own folder on PATH, and keeps `latest` beside it. Homebrew has `opt` beside `Cellar`. */
function besideVersions(real: string): string[] {
  const found = [real.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/")];
  for (let folder = dirname(real); folder !== "/"; folder = dirname(folder)) {
    for (const name of ["latest", "current"]) found.push(join(dirname(folder), name, relative(folder, real)));
  }
  return found;
}
