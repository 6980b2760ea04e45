import { readText, writeAtomically } from "../base/files.ts";
import { privatePath } from "./paths.ts";
import type { Config } from "./schema.ts";

/** Put in by the build. Source that is run as it is has none, and so trusts no earlier result. */
declare const SCHEMA_STAMP: string | undefined;
const schemaStamp = typeof SCHEMA_STAMP === "string" ? SCHEMA_STAMP : Math.random();

export interface ConfigFile {
  path: string;
  source: string;
  config: Config;
}

/**
 * Reads and checks a config, or gives nothing if there is none. Running the schema adds a third to a hook's time, so
 * its result is kept for as long as the file's text and the schema stay the same.
 */
export async function readConfig(path: string): Promise<ConfigFile | undefined> {
  const keptPath = privatePath("parsed", Bun.hash(path).toString(36));
  const [source, kept] = await Promise.all([readText(path), readText(keptPath).catch(() => undefined)]);
  if (source === undefined) return undefined;
  const stamp = `${Bun.hash(source)} ${schemaStamp}\n`;
  if (kept?.startsWith(stamp)) return { path, source, config: JSON.parse(kept.slice(stamp.length)) };

  const config = (await import("./schema.ts")).parseConfig(source, path);
  try {
    writeAtomically(keptPath, stamp + JSON.stringify(config));
  } catch {
    // A sandbox may not write here, and loses nothing but time.
  }
  return { path, source, config };
}
