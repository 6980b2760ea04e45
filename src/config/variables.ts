import * as v from "valibot";
import { BusError, toBusError } from "../base/error.ts";
import { readText, statOf, versionOf } from "../base/files.ts";
import { readPipe } from "../base/pipe.ts";
import { envFiles, savedSecretsPath } from "./paths.ts";
import { readRecord } from "./records.ts";

export const ENVIRONMENT = "the environment";

export interface Variable {
  value: string;
  /** A file's path, or `ENVIRONMENT`. */
  source: string;
}

/** A pipe is asked once for each process, since its secrets manager may ask the user each time. */
const files = new Map<string, { version: string; text: Promise<string | BusError> }>();

/** Reads a file only if no earlier one has the value, and passes over a file that cannot be read. */
export async function findVariable(name: string, endpoint?: string): Promise<Variable | undefined> {
  if (!name) return undefined;
  for (const path of envFiles()) {
    const text = await textOf(path);
    const value = typeof text === "string" && valueIn(text, name, path);
    if (value) return { value, source: path };
  }
  const exported = process.env[name];
  if (exported) return { value: exported, source: ENVIRONMENT };
  const secrets = savedSecrets();
  const saved = secrets[name] ?? (endpoint && secrets[secretKey(name, endpoint)]);
  return saved ? { value: saved, source: savedSecretsPath() } : undefined;
}

/** Why some `.env` files were passed over. They are forgotten, so that the next look tries them again. */
export async function unreadFiles(): Promise<BusError[]> {
  const problems: BusError[] = [];
  for (const [path, { text }] of files) {
    const problem = await text;
    if (typeof problem === "string") continue;
    problems.push(problem);
    files.delete(path);
  }
  return problems;
}

/** What `setup` keeps for services and harnesses, which do not have the shell's variables. */
export function savedSecrets(): Record<string, string> {
  return readRecord(savedSecretsPath(), v.record(v.string(), v.string())) ?? {};
}

/** A shell may export one name with another value in each repo, so a saved value is for one server. */
export function secretKey(name: string, endpoint: string): string {
  return `${name} for ${URL.parse(endpoint)?.origin}`;
}

export function assignmentPattern(name: string): RegExp {
  return new RegExp(String.raw`^[ \t]*(?:export[ \t]+)?${name}[ \t]*=[ \t]*(.*?)[ \t]*$`, "gm");
}

function textOf(path: string): Promise<string | BusError> {
  const version = versionOf(path);
  const known = files.get(path);
  if (known?.version === version) return known.text;
  const read = async (): Promise<string> => (statOf(path)?.isFIFO() ? readPipe(path) : (readText(path) ?? ""));
  const text = read().catch((error) => toBusError(error, path));
  files.set(path, { version, text });
  return text;
}

/** Only this variable's last line is parsed, so that shell code elsewhere in the file cannot change its meaning. */
function valueIn(source: string, name: string, path: string): string | undefined {
  const [line = "", written] = [...source.matchAll(assignmentPattern(name))].at(-1) ?? [];
  if (written === undefined) return undefined;
  const isLiteral = /^(?:'[^']*'|"[^"$`\\]*"|[^\s'"$`\\]*(?:[ \t]+[^\s'"$`\\#][^\s'"$`\\]*)*)(?:\s+#.*)?$/.test(
    written,
  );
  const isQuoted = /^['"]/.test(written);
  // As in a shell, only a # after a space starts a comment. util.parseEnv would cut a password at any #.
  const bare = line
    .slice(line.indexOf("=") + 1)
    .replace(/\s+#.*/, "")
    .trim();
  const hasSecondCommand = !isQuoted && /;\s|\s(?:&&|\w+=)/.test(bare);
  if (!isLiteral || hasSecondCommand) {
    const next = `This file is read, never run. Write the value itself in single quotes: ${name}='…'`;
    throw new BusError(
      "config",
      `${path}: the value of ${name} needs a shell ($, backticks, \\, mixed quotes or a second command).`,
      next,
    );
  }
  const value = isQuoted ? written.split(written.charAt(0))[1] : bare;
  if (!value?.includes("\uFFFD")) return value;
  throw new BusError("config", `${path}: the value of ${name} is not UTF-8.`, "Save the file as UTF-8.");
}
