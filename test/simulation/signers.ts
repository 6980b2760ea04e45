// Web Crypto answers from another thread, in an order that no seed decides. These answer at once.
import { createPublicKey, sign, verify } from "node:crypto";
import { newKey } from "../support/wire.ts";

const keys = new Map();

/** The same key in every run. */
export function keyOf(name) {
  const key = newKey(Buffer.from(Bun.SHA256.hash(name)));
  keys.set(key.publicKey, { ...key, verifier: createPublicKey(key.privateKey) });
  return key;
}

export const ed25519 = {
  sign: (data, { privateKey }) => sign(null, data, privateKey),
  verify: (data, signature, publicKey) =>
    keys.has(publicKey) && verify(null, data, keys.get(publicKey).verifier, signature),
};

/** Stands in for Ed25519 in a long run, at far less cost. It is as long, and it too cannot be made without the secret. */
export const keyedHash = {
  sign: (data, { secret }) => new Bun.CryptoHasher("sha512").update(secret).update(data).digest(),
  verify: (data, signature, publicKey) =>
    keys.has(publicKey) && keyedHash.sign(data, keys.get(publicKey)).equals(signature),
};
