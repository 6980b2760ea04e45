import { digest } from "../protocol/packet.ts";
import { type Change, currentText, remove, writeFile } from "./changes.ts";
import { noteEdit, readJournal } from "./journal.ts";

/** An edit to another program's file, which `revertSharedFile` can undo. */
export function editSharedFile(path: string, content: string, details?: string[]): Change[] {
  return writeFile(path, content, { details }).map((change) => ({
    ...change,
    async apply() {
      const before = currentText(path);
      await change.apply();
      noteEdit(path, before, content);
    },
  }));
}

/**
 * Puts back the text from before `setup` if nobody has changed the file since. Otherwise takes out only ours,
 * for which it hands over that text: an entry that it has was the user's own.
 */
export function revertSharedFile(path: string, takeOutOurs: (before: string) => Change[]): Change[] {
  const current = currentText(path);
  if (current === undefined) return [];
  const edit = readJournal().edits[path];
  if (edit?.after !== digest(current)) return takeOutOurs(edit?.before?.replace(/^\uFEFF/, "") ?? "");
  return edit.before === null ? remove(path) : writeFile(path, edit.before);
}
