import { DAY, SECOND } from "../base/time.ts";
import type { Draft, Packet } from "./packet.ts";
import { DEFAULT_PRIORITY } from "./packet.ts";
import type { Tags } from "./tags.ts";
import { formatTag } from "./tags.ts";

export const TRUSTS = ["verified", "unsigned", "new-key", "forged"] as const;
export type Trust = (typeof TRUSTS)[number];

/** Ids are forgotten after this long, so a signed message that is older cannot be told from a replay of it. */
export const SIGNATURE_LIFE = 90 * DAY;

/** An Ed25519 pair, each half as base64url. */
export interface KeyPair {
  secret: string;
  publicKey: string;
}

/** Ed25519 itself. A simulation needs one that does not wait for other threads. */
export interface Signer {
  sign(data: Uint8Array<ArrayBuffer>, pair: KeyPair): Promise<ArrayBuffer>;
  verify(data: Uint8Array<ArrayBuffer>, signature: Uint8Array<ArrayBuffer>, publicKey: string): Promise<boolean>;
}

const imported = new Map<string, Promise<CryptoKey>>();

export const webSigner: Signer = {
  sign: async (data, { secret, publicKey }) => crypto.subtle.sign("Ed25519", await importKey(publicKey, secret), data),
  verify: async (data, signature, publicKey) =>
    crypto.subtle.verify("Ed25519", await importKey(publicKey), signature, data),
};

export function isWellSigned(trust: string): boolean {
  return trust === "verified" || trust === "new-key";
}

export function isStale({ time }: Packet, sentAt: number | undefined): boolean {
  return sentAt !== undefined && time * SECOND - sentAt > SIGNATURE_LIFE;
}

export async function generateKeyPair(): Promise<KeyPair> {
  const { privateKey } = (await crypto.subtle.generateKey("Ed25519", true, ["sign"])) as CryptoKeyPair;
  const { d, x } = await crypto.subtle.exportKey("jwk", privateKey);
  return { secret: String(d), publicKey: String(x) };
}

/** `busTopic` is the main topic even for a packet on a sibling, so that a resend keeps its signature. */
export async function sign(draft: Draft, busTopic: string, pair: KeyPair, signer = webSigner): Promise<Draft> {
  const keyed = { ...draft, tags: [...draft.tags, formatTag("key", pair.publicKey)] };
  const signature = Buffer.from(await signer.sign(signed(keyed, busTopic), pair)).toString("base64url");
  return { ...keyed, tags: [...keyed.tags, formatTag("signature", signature)] };
}

/** The body is covered through its hash tag, which the caller has checked. */
export function hasGoodSignature(packet: Covered, tags: Tags, busTopic: string, signer = webSigner): Promise<boolean> {
  const signature = Buffer.from(tags.signature ?? "", "base64url");
  return signer.verify(signed(packet, busTopic), signature, tags.key ?? "").catch(() => false);
}

type Covered = Pick<Packet, "title" | "priority" | "tags">;

function signed({ title, priority, tags }: Covered, busTopic: string): Uint8Array<ArrayBuffer> {
  const covered = (tags ?? []).filter((tag) => !tag.startsWith(formatTag("signature", "")));
  const fields = ["ntfy-bus/1", busTopic, title ?? "", String(priority ?? DEFAULT_PRIORITY), ...covered];
  return Buffer.from(fields.map((field) => `${Buffer.byteLength(field)}:${field}`).join(""));
}

function importKey(x: string, d?: string): Promise<CryptoKey> {
  if (imported.size > 5000) imported.clear();
  return imported.getOrInsertComputed(d ?? x, () =>
    crypto.subtle.importKey("jwk", { kty: "OKP", crv: "Ed25519", x, d }, "Ed25519", false, [d ? "sign" : "verify"]),
  );
}
