import { dirname } from "node:path";
import * as v from "valibot";
import { exists, isInside, isLink, MiB } from "../../base/files.ts";
import { writeWhole } from "../../base/write-file.ts";
import { privatePath } from "../../config/paths.ts";
import { readRecord, recordText } from "../../config/records.ts";
import { digest } from "../../protocol/packet.ts";

const MAX_JOURNAL_BYTES = 128 * MiB;

const journalSchema = v.object({
  /** By path: the text before our first edit (null for no file), and a hash of the text after our last. */
  edits: v.record(
    v.string(),
    v.object({ before: v.nullable(v.string()), after: v.string(), wasLink: v.optional(v.boolean()) }),
  ),
  /** By path: where it was moved. */
  moves: v.record(v.string(), v.string()),
  /** Each folder in which a harness was wired, and the state folder that its sandbox was given. */
  wirings: v.optional(v.array(v.object({ harness: v.string(), folder: v.string(), stateDir: v.string() })), []),
  /** Folders that were not there before. */
  folders: v.optional(v.array(v.string()), []),
});

/** What `setup` did outside our own folders, so that `uninstall` can put it back to the byte. */
export type Journal = v.InferOutput<typeof journalSchema>;
export type Wiring = Journal["wirings"][number];

export const journalPath = (): string => privatePath("journal.json");

export function readJournal(): Journal {
  const journal = readRecord(journalPath(), journalSchema, MAX_JOURNAL_BYTES);
  return journal ?? { edits: {}, moves: {}, wirings: [], folders: [] };
}

export function recordEdit(path: string, before: string | undefined, after: string): void {
  update(({ edits }) => {
    const earlier = edits[path];
    // Once someone else has edited the file, going back to our copy would lose their work.
    const isUntouched = earlier?.after === digest(before ?? "");
    edits[path] = earlier
      ? { ...earlier, after: isUntouched ? digest(after) : "" }
      : { before: before ?? null, after: digest(after), wasLink: isLink(path) };
  });
}

export function recordMove(path: string, aside: string): void {
  update(({ moves }) => {
    moves[path] = aside;
  });
}

export function recordWiring(wiring: Wiring): void {
  update(({ wirings }) => {
    if (!wirings.some((known) => Bun.deepEquals(known, wiring))) wirings.push(wiring);
  });
}

/** Call it before a file is written. */
export function recordNewFolders(path: string): void {
  const missing: string[] = [];
  for (let folder = dirname(path); !exists(folder); folder = dirname(folder)) missing.push(folder);
  if (missing.length === 0 || isInside(privatePath(), path)) return;
  update(({ folders }) => folders.push(...missing.filter((folder) => !folders.includes(folder))));
}

function update(change: (journal: Journal) => void): void {
  const journal = readJournal();
  change(journal);
  writeWhole(journalPath(), recordText(journal));
}
