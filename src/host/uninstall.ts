import { lstatSync, renameSync } from "node:fs";
import { loadHost } from "../config/identity.ts";
import { privatePath } from "../config/paths.ts";
import { type Change, combine, type Plan, remove } from "./changes.ts";
import type { Harness } from "./harness.ts";
import { journalPath, readJournal } from "./journal.ts";
import { findServices, removeUnits } from "./services/plan.ts";

/** Undoes what `setup` did to harnesses and services. Mail, configs, keys, approvals and the server's data stay. */
export async function planUninstall(harnesses: Harness[], withServices: boolean): Promise<Plan> {
  const host = await loadHost().catch(() => undefined);
  const returns = Object.entries(readJournal().moves).flatMap(([path, aside]) => moveBack(path, aside));
  const restarted = "The bash version's files are back in place. Its units are not started.";
  return combine(
    withServices ? removeUnits(findServices()) : [],
    ...harnesses.map((harness) => harness.uninstall(host)),
    { changes: returns, remarks: returns.length > 0 ? [restarted] : [] },
    [journalPath(), privatePath("ntfy-bus")].flatMap(remove),
  );
}

function moveBack(path: string, aside: string): Change[] {
  const isThere = (name: string): boolean => lstatSync(name, { throwIfNoEntry: false }) !== undefined;
  const apply = (): void => {
    if (!isThere(path)) renameSync(aside, path);
  };
  return isThere(aside) ? [{ summary: `move ${aside} back to ${path}`, apply }] : [];
}
