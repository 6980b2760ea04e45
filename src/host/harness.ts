import { BusError } from "../base/error.ts";
import type { Host } from "../config/identity.ts";
import type { Plan } from "./changes.ts";

/** What `setup` needs of a coding agent's client. */
export interface Harness {
  /** As in `--harness`. */
  name: string;
  title: string;
  isFound(): boolean;
  install(host: Host): Plan;
}

/** `list` is what was typed after `--harness`. */
export function harnessesNamed(all: Harness[], list: string): Harness[] {
  const names: string[] = list.toLowerCase().match(/[^\s,]+/g) ?? [];
  const unknown = names.find((name) => name !== "none" && !all.some((harness) => harness.name === name));
  if (!unknown) return all.filter(({ name }) => names.includes(name));
  const next = `Give ${all.map(({ name }) => name).join(", ")} or none.`;
  throw new BusError("usage", `There is no harness ${JSON.stringify(unknown)}.`, next);
}
