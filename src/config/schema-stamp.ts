import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Runs at build time. It changes with the code that decides what a config means. */
export function schemaStamp(): string {
  const sources = ["schema.ts", "endpoint.ts", "../protocol/names.ts", "../../package.json"];
  return Bun.hash(sources.map((name) => readFileSync(join(import.meta.dir, name), "utf8")).join()).toString(36);
}
