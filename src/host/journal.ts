import { existsSync, readFileSync } from "node:fs";
import { writeAtomically } from "../base/files.ts";
import { privatePath } from "../config/paths.ts";
import { digest } from "../protocol/packet.ts";

/** What `setup` did to files that are not ours, so that `uninstall` can put them back to the byte. */
export interface Journal {
  /** By path: the text before our first edit (null for no file), and a hash of the text after our last. */
  edits: Record<string, { before: string | null; after: string }>;
  /** By path: where it was moved. */
  moves: Record<string, string>;
}

export const journalPath = (): string => privatePath("journal.json");

export function readJournal(): Journal {
  return existsSync(journalPath()) ? JSON.parse(readFileSync(journalPath(), "utf8")) : { edits: {}, moves: {} };
}

export function noteEdit(path: string, before: string | undefined, after: string): void {
  const journal = readJournal();
  const earlier = journal.edits[path];
  // Once someone else has edited the file, going back to our copy would lose their work.
  const isUntouched = earlier?.after === digest(before ?? "");
  journal.edits[path] = earlier
    ? { before: earlier.before, after: isUntouched ? digest(after) : "" }
    : { before: before ?? null, after: digest(after) };
  writeAtomically(journalPath(), JSON.stringify(journal));
}

export function noteMove(path: string, aside: string): void {
  const journal = readJournal();
  journal.moves[path] = aside;
  writeAtomically(journalPath(), JSON.stringify(journal));
}
