import { DEFAULT_PRIORITY, type Draft } from "./packet.ts";
import { formatTag, type Tags } from "./tags.ts";

export type Trust = "verified" | "unsigned" | "new-key" | "forged";

/** An Ed25519 pair, each half as base64url. */
export interface KeyPair {
  secret: string;
  publicKey: string;
}

const imported = new Map<string, Promise<CryptoKey>>();

export async function generateKeyPair(): Promise<KeyPair> {
  const { privateKey } = (await crypto.subtle.generateKey("Ed25519", true, ["sign"])) as CryptoKeyPair;
  const { d, x } = await crypto.subtle.exportKey("jwk", privateKey);
  return { secret: String(d), publicKey: String(x) };
}

/** `busTopic` is the main topic even for a packet on a sibling, so that a resend keeps its signature. */
export async function sign(draft: Draft, busTopic: string, { secret, publicKey }: KeyPair): Promise<Draft> {
  const keyed = { ...draft, tags: [...draft.tags, formatTag("key", publicKey)] };
  const signature = await crypto.subtle.sign("Ed25519", await importKey(publicKey, secret), signed(keyed, busTopic));
  return { ...keyed, tags: [...keyed.tags, formatTag("signature", Buffer.from(signature).toString("base64url"))] };
}

/** The body is covered through its hash tag, which the caller has checked. */
export async function hasGoodSignature(packet: Partial<Draft>, tags: Tags, busTopic: string): Promise<boolean> {
  try {
    const signature = Buffer.from(tags.signature ?? "", "base64url");
    return await crypto.subtle.verify("Ed25519", await importKey(tags.key ?? ""), signature, signed(packet, busTopic));
  } catch {
    return false;
  }
}

function signed({ title, priority, tags = [] }: Partial<Draft>, busTopic: string): Uint8Array<ArrayBuffer> {
  const covered = tags.filter((tag) => !tag.startsWith(formatTag("signature", "")));
  const fields = ["ntfy-bus/1", busTopic, title ?? "", String(priority ?? DEFAULT_PRIORITY), ...covered];
  return Buffer.from(fields.map((field) => `${Buffer.byteLength(field)}:${field}`).join(""));
}

function importKey(x: string, d?: string): Promise<CryptoKey> {
  if (imported.size > 5000) imported.clear();
  const key =
    imported.get(d ?? x) ??
    crypto.subtle.importKey("jwk", { kty: "OKP", crv: "Ed25519", x, d }, "Ed25519", false, [d ? "sign" : "verify"]);
  imported.set(d ?? x, key);
  return key;
}
