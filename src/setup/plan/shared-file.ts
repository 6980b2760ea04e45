import { hasCode } from "../../base/error.ts";
import { exists, isLink } from "../../base/files.ts";
import { targetOf } from "../../base/write-file.ts";
import { digest } from "../../protocol/packet.ts";
import { type Change, currentText, orByHand, peekText, remove, writeFile, writeOwnFile } from "./changes.ts";
import { readJournal, recordEdit } from "./journal.ts";

/** An edit to another program's file, which `revertSharedFile` can undo. */
export function editSharedFile(path: string, content: string, details?: string[]): Change[] {
  return writeFile(path, content, { details }).map((change) => ({
    ...change,
    async apply() {
      const before = currentText(path);
      await change.apply();
      recordEdit(path, before, content);
    },
  }));
}

/**
 * Puts back the text from before `setup` if nobody has changed the file since. Otherwise takes out only ours,
 * for which it hands over that text: an entry that it has was the user's own.
 */
export function revertSharedFile(path: string, takeOutOurs: (before: string) => Change[]): Change[] {
  const edit = readJournal().edits[path];
  if (!edit && !peekText(path).includes("ntfy-bus")) return [];
  return orByHand(`take what mentions ntfy-bus out of ${path}`, () => {
    const current = currentText(path);
    if (current === undefined) return [];
    const onlyOurs = (): Change[] => takeOutOurs(edit?.before?.replace(/^\uFEFF/, "") ?? "");
    // A file of ours that the user has since put behind a link is theirs to keep.
    if (edit?.after !== digest(current) || (edit.before === null && isLink(path) && !edit.wasLink)) return onlyOurs();
    const whole = edit.before === null ? remove(isLink(path) ? targetOf(path) : path) : writeFile(path, edit.before);
    if (whole.some(({ obstacle }) => obstacle)) return onlyOurs();
    // A file that has been bind-mounted since cannot be removed.
    const inPlace = (error: unknown): unknown =>
      hasCode(error, "EBUSY") ? onlyOurs()[0]?.apply() : Promise.reject(error);
    return whole.map((change) => ({
      ...change,
      apply: async () => void (await Promise.try(change.apply).catch(inPlace)),
    }));
  });
}

/** A whole file of ours in another program's folder. `mark` is text that tells it from a user's file of that name. */
export function placeFile(path: string, content: string, mark: string): Change[] {
  const isForeign = (exists(path) || isLink(path)) && !peekText(path).includes(mark);
  return isForeign ? editSharedFile(path, content) : writeOwnFile(path, content);
}

export function removePlacedFile(path: string, mark: string): Change[] {
  if (!peekText(path).includes(mark)) return [];
  const before = readJournal().edits[path]?.before;
  if (typeof before === "string") return writeFile(path, before);
  return remove(isLink(path) ? targetOf(path) : path);
}
