import { assignmentPattern } from "../config/credentials.ts";
import { envFiles } from "../config/paths.ts";
import { hexDigest } from "../protocol/packet.ts";
import { type Change, currentText, writeFile } from "./changes.ts";

/** Each server's token has a variable of its own, so that no config can send it to another. */
export function tokenVariable(endpoint: string): string {
  return `NTFY_BUS_TOKEN_${hexDigest(endpoint, 6).toUpperCase()}`;
}

/** Sets one variable in ~/.claude/.env, and leaves its other lines as they are. `token` is a plain word. */
export function storeToken(name: string, token: string): Change[] {
  const [path = ""] = envFiles();
  const text = currentText(path) ?? "";
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  const content = assignmentPattern(name).test(text)
    ? text.replace(assignmentPattern(name), `${name}=${token}`)
    : `${text}${text === "" || text.endsWith("\n") ? "" : end}${name}=${token}${end}`;
  return writeFile(path, content, { mode: 0o600, details: [`${name} = (the token)`] });
}
