import { readdirSync } from "node:fs";
import { join } from "node:path";
import { exists, readOptional } from "../../base/files.ts";

export interface Service {
  name: string;
  kind: "daemon" | "capture" | "server";
  environment: Record<string, string>;
  /** It is of no use once this folder is gone. */
  folder?: string;
}

/** systemd or launchd, for this user. A unit is known by the name of its file. */
export interface Manager {
  title: string;
  /** Where it looks for units, and then any other folder that may hold some of ours. */
  folders(): [string, ...string[]];
  answers(): boolean;
  /** The service's files by name. The last is the one to start. */
  render(service: Service): Record<string, string>;
  /** The variables that a unit of ours sets. */
  environmentOf(unit: string): Record<string, string>;
  isRunning(file: string): boolean;
  /** Starts it now, afresh, and at each boot or login. Gives what went wrong. */
  start(file: string): string | undefined;
  stop(file: string): void;
  /** Whether services go on when the user logs out, where that is a choice. */
  lingers(): boolean;
  linger(): string | undefined;
}

export interface UnitFile {
  name: string;
  path: string;
  text: string;
}

export function unitFiles(manager: Manager): UnitFile[] {
  return manager.folders().flatMap((folder) => {
    const names = exists(folder) ? readdirSync(folder).filter((name) => /\.(?:service|timer|plist)$/.test(name)) : [];
    return names.sort().map((name) => ({ name, path: join(folder, name), text: readOptional(join(folder, name)) }));
  });
}

/** In one pass, so that a value which looks like a placeholder stays text. */
export function fill(template: string, values: Record<string, string>): string {
  return template.replace(/@([A-Z]+)@/g, (_, name) => values[name] ?? "");
}
