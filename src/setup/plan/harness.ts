import { BusError } from "../../base/error.ts";
import type { Identity } from "../../config/identity.ts";
import type { Change, Plan } from "./changes.ts";
import type { Finding } from "./finding.ts";

/** What `setup`, `doctor` and `uninstall` need of a coding agent's client. */
export interface Harness {
  /** As in `--harness`. */
  name: string;
  title: string;
  /** Where it keeps the user's settings, by its own variables. */
  folder(): string;
  /** The names that its main settings file can have. */
  configFiles: string[];
  isFound(): boolean;
  isWired(): boolean;
  /** Plans no change where the wiring is as it should be, which is how `doctor` checks it. */
  install(identity: Identity): Plan;
  /** Called for each folder that was ever wired. `isStateDir` knows the entries that we gave its sandbox. */
  uninstall(folder: string, isStateDir: (path: unknown) => boolean): Change[];
  /** The variables that it gives our processes, if that is not all of the shell's. */
  environment?(): Record<string, string>;
  /** Faults that `install` would not mend. */
  examine?(): Finding[];
}

/** `list` is what was typed after `--harness`. */
export function harnessesNamed(all: Harness[], list: string): Harness[] {
  const names: string[] = list.toLowerCase().match(/[^\s,]+/g) ?? [];
  const unknown = names.find((name) => name !== "none" && !all.some((harness) => harness.name === name));
  if (!unknown) return all.filter(({ name }) => names.includes(name));
  const next = `Give ${all.map(({ name }) => name).join(", ")} or none.`;
  throw new BusError("usage", `There is no harness ${JSON.stringify(unknown)}.`, next);
}
