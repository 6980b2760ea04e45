import { join } from "node:path";
import { systemClock } from "../base/clock.ts";
import { BusError } from "../base/error.ts";
import { MAX_FILE_BYTES } from "../base/files.ts";
import { readFile, writeFile } from "../base/state-folder.ts";
import { SECOND } from "../base/time.ts";
import { nameKey } from "../protocol/names.ts";
import { generateKeyPair, type KeyPair } from "../protocol/signature.ts";
import { kernelLocks, withLock } from "./lock.ts";

/** Kept outside the store, so that a store that is set aside does not change who we are. */
export function signingKeyPath(stateDir: string, name: string): string {
  return join(stateDir, "keys", `${nameKey(name).replaceAll("/", "_")}.key`);
}

/** Reads an identity's key, and makes one at first use. */
export async function loadSigningKey(stateDir: string, name: string): Promise<KeyPair> {
  const path = signingKeyPath(stateDir, name);
  const read = (): string | undefined => readFile(stateDir, path, MAX_FILE_BYTES);
  // Under a lock, so that processes that start together end up with one key.
  const create = async (): Promise<string | undefined> => {
    if (!read()) writeFile(stateDir, path, formatSigningKey(await generateKeyPair()));
    return read();
  };
  return parseSigningKey(
    read() || (await withLock({ clock: systemClock, locks: kernelLocks(stateDir) }, "keys", 10 * SECOND, create)) || "",
    path,
  );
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
