import { isWritable } from "../../base/write-file.ts";
import { envFiles, savedSecretsPath } from "../../config/paths.ts";
import { recordText } from "../../config/records.ts";
import { assignmentPattern, savedSecrets } from "../../config/variables.ts";
import { hexDigest } from "../../protocol/packet.ts";
import { type Change, currentText, writeFile } from "../plan/changes.ts";

/** Each server's token has a variable of its own, so that no config can send it to another. */
export function tokenVariable(endpoint: string): string {
  return `NTFY_BUS_TOKEN_${hexDigest(endpoint, 6).toUpperCase()}`;
}

/** Sets one variable in ~/.claude/.env, and leaves its other lines as they are. `token` is a plain word. */
export function storeToken(name: string, token: string): Change[] {
  const [path = ""] = envFiles();
  // A pipe, or a file that something else manages.
  if (!isWritable(path)) return saveSecrets({ [name]: token });
  const text = currentText(path) ?? "";
  const bom = text.startsWith("\uFEFF") ? "\uFEFF" : "";
  const lines = text.slice(bom.length);
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  const content = assignmentPattern(name).test(lines)
    ? lines.replace(assignmentPattern(name), `${name}=${token}`)
    : `${lines}${lines === "" || lines.endsWith("\n") ? "" : end}${name}=${token}${end}`;
  return writeFile(path, bom + content, { mode: 0o600, details: [`${name} = (the token)`] });
}

/** Keeps values in our private folder, for processes that do not have the shell's variables. */
export function saveSecrets(secrets: Record<string, string>): Change[] {
  const saved = savedSecrets();
  const names = Object.keys(secrets).filter((name) => saved[name] !== secrets[name]);
  if (names.length === 0) return [];
  // Read again when it is applied, since an earlier step may have saved something too.
  const write = (): Change[] => writeFile(savedSecretsPath(), recordText({ ...savedSecrets(), ...secrets }));
  const summary = `save the secret of ${names.join(", ")} in ${savedSecretsPath()}`;
  return write().map((change) => ({ ...change, summary, apply: () => write()[0]?.apply() }));
}
