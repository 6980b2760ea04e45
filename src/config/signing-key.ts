import { dirname, join } from "node:path";
import { BusError, hasCode } from "../base/error.ts";
import { nodeFs, readText, writeAtomically } from "../base/files.ts";
import { nameKey } from "../protocol/names.ts";
import { generateKeyPair, type KeyPair } from "../protocol/signature.ts";

/** Kept outside the store, so that a store that is set aside does not change who we are. */
export function signingKeyPath(stateDir: string, name: string): string {
  return join(stateDir, "keys", `${nameKey(name).replaceAll("/", "_")}.key`);
}

/** Reads an identity's key, and makes one at first use. */
export async function loadSigningKey(stateDir: string, name: string): Promise<KeyPair> {
  const path = signingKeyPath(stateDir, name);
  const text = (await readText(path)) ?? (await createKeyFile(path));
  return parseSigningKey(text, path);
}

export function parseSigningKey(text: string, origin: string): KeyPair {
  const [, secret, publicKey] = /^([\w-]{43})\.([\w-]{43})$/.exec(text.trim()) ?? [];
  if (secret && publicKey) return { secret, publicKey };
  const next = "Restore it, or remove it to get a new key, which others must then accept with `ntfy-bus trust NAME`.";
  throw new BusError("config", `${origin} does not hold a signing key.`, next);
}

export function formatSigningKey({ secret, publicKey }: KeyPair): string {
  return `${secret}.${publicKey}\n`;
}

async function createKeyFile(path: string): Promise<string> {
  const fs = nodeFs();
  const candidate = join(dirname(path), `${crypto.randomUUID()}.new`);
  writeAtomically(candidate, formatSigningKey(await generateKeyPair()));
  try {
    // A link fails if the name is taken, so processes that start together end up with one key.
    fs.linkSync(candidate, path);
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  } finally {
    fs.rmSync(candidate);
  }
  return fs.readFileSync(path, "utf8");
}
