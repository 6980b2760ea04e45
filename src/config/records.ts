import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { BusError } from "../base/error.ts";
import { exists, readText } from "../base/files.ts";
import { parseJson } from "../protocol/packet.ts";

// The small JSON files that we keep in the private folder.

export function readRecord<Schema extends v.GenericSchema>(
  path: string,
  schema: Schema,
  limit?: number,
): v.InferOutput<Schema> | undefined {
  const text = readText(path, limit);
  if (text === undefined) return undefined;
  const result = v.safeParse(schema, parseJson(text));
  if (result.success) return result.output;
  throw new BusError("config", `${path} is damaged.`, "Restore it or remove it, then run this again.");
}

/** Leaves out any that is damaged, which then stops only the repo that it is about. */
export function readRecords<Schema extends v.GenericSchema>(folder: string, schema: Schema): v.InferOutput<Schema>[] {
  const names = exists(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names.sort().flatMap((name) => {
    try {
      return readRecord(join(folder, name), schema) ?? [];
    } catch {
      return [];
    }
  });
}

export function recordText(record: object): string {
  return `${JSON.stringify(record)}\n`;
}
