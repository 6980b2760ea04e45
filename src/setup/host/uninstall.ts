import { basename, dirname } from "node:path";
import { move, targetOf } from "../../base/write-file.ts";
import { findHost } from "../../config/identity.ts";
import { programLink } from "../../config/program-path.ts";
import { type Change, combine, isThere, type Plan, remove, removeEmptyFolders } from "../plan/changes.ts";
import type { Harness } from "../plan/harness.ts";
import { type Journal, journalPath, readJournal } from "../plan/journal.ts";
import { findServices, removeUnits } from "../services/plan.ts";

/** Undoes what `setup` did to harnesses and services. Mail, configs, keys, approvals and the server's data stay. */
export function planUninstall(harnesses: Harness[], withServices: boolean): Plan {
  const journal = readJournal();
  const stateDirs = [findHost()?.stateDir, ...journal.wirings.map(({ stateDir }) => stateDir)];
  const isStateDir = (path: unknown): boolean =>
    String(path).startsWith("/") && stateDirs.includes(targetOf(String(path)));
  const returns = Object.entries(journal.moves).flatMap(([path, aside]) => moveBack(path, aside));
  const restarted = "The bash version's files are back in place. Its units are not started.";
  const plan = combine(
    withServices ? removeUnits(findServices()) : [],
    ...harnesses.flatMap((harness) =>
      wiredFolders(harness, journal).map((folder) => harness.uninstall(folder, isStateDir)),
    ),
    { changes: returns, remarks: returns.length > 0 ? [restarted] : [] },
    remove(programLink()),
  );
  // Two profiles can share a file through a link, or a repo's settings.
  const changes = [...new Map(plan.changes.map((change) => [change.summary, change])).values()];
  const isUnfinished = changes.some(({ obstacle }) => obstacle);
  return { ...plan, changes: [...changes, ...(isUnfinished ? [] : forget(journal))] };
}

/** The folder in use now, and each that `setup` has wired or has edited a file in. */
function wiredFolders({ name, folder, configFiles }: Harness, { wirings, edits }: Journal): string[] {
  const edited = Object.keys(edits).filter((path) => configFiles.includes(basename(path)));
  const wired = wirings.filter(({ harness }) => harness === name).map((wiring) => wiring.folder);
  return [...new Set([folder(), ...wired, ...edited.map(dirname)])];
}

function moveBack(path: string, aside: string): Change[] {
  const apply = (): void => {
    if (!isThere(path)) move(aside, path);
  };
  return isThere(aside) ? [{ summary: `move ${aside} back to ${path}`, apply }] : [];
}

/** The folders that `setup` made go with the journal, unless something has been put in them. */
function forget({ folders }: Journal): Change[] {
  return remove(journalPath()).map((change) => ({
    ...change,
    apply() {
      removeEmptyFolders(folders);
      return change.apply();
    },
  }));
}
