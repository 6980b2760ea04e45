import { BusError } from "../base/error.ts";
import { readText, versionOf } from "../base/files.ts";
import { envFiles } from "./paths.ts";
import type { AuthEnv } from "./schema.ts";

/** The Authorization header for the variables that a config names, or nothing for an open server. */
export async function loadAuthorization({ token, username, password }: AuthEnv): Promise<string | undefined> {
  if (!token && !username && !password) return undefined;
  const lookUp = await loadVariables();
  const bearer = lookUp(token)?.trim();
  if (bearer && !/^[\x21-\x7e]+$/.test(bearer)) {
    throw new BusError("config", `${token} holds characters that no ntfy token has.`, "Copy the token again.");
  }
  if (bearer) return `Bearer ${bearer}`;
  const [user, secret] = [lookUp(username), lookUp(password)];
  // ntfy takes a token as the password of an empty user.
  if (secret && (user || secret.startsWith("tk_"))) return basicAuthorization(user ?? "", secret);
  const missing = [token, !user && username, !secret && password].filter(Boolean).join(", ") || "the login";
  const next = `Add NAME=value lines to ${envFiles()[0]}, or remove auth_env from the config if the server is open.`;
  throw new BusError("config", `No value was found for ${missing}.`, next);
}

export async function hasCredentials(names: string[]): Promise<boolean> {
  return names.every(await loadVariables());
}

let kept: { versions: string; files: { path: string; source: string }[] } | undefined;

export async function loadVariables(): Promise<(name: string) => string | undefined> {
  const versions = envFiles().map(versionOf).join();
  const read = async (path: string): Promise<{ path: string; source: string }> => ({
    path,
    source: (await readText(path)) ?? "",
  });
  if (kept?.versions !== versions) kept = { versions, files: await Promise.all(envFiles().map(read)) };
  const { files } = kept;
  return (name) => {
    if (!name) return undefined;
    for (const { path, source } of files) {
      const value = valueIn(source, name, path);
      if (value) return value;
    }
    return process.env[name] || undefined;
  };
}

export function basicAuthorization(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}

export function assignmentPattern(name: string): RegExp {
  return new RegExp(String.raw`^[ \t]*(?:export[ \t]+)?${name}[ \t]*=[ \t]*(.*?)[ \t]*$`, "gm");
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
  return isQuoted ? written.split(written.charAt(0))[1] : bare;
}
