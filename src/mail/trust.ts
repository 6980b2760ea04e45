import { setupCommand } from "../config/identity.ts";
import type { Packet } from "../protocol/packet.ts";
import { hasGoodSignature, type KeyPair, type Trust } from "../protocol/signature.ts";
import { parseTags } from "../protocol/tags.ts";
import { acceptKey, isKeyTrusted, keysOf, recordKey } from "../store/keys.ts";
import type { Member } from "../store/members.ts";
import { type Heading, setTrust } from "../store/messages.ts";
import { rawPacket } from "../store/packets.ts";
import { loadSigningKey } from "../store/signing-key.ts";
import type { Store } from "../store/store.ts";
import type { Bus, Mailbox } from "./mailbox.ts";

const ownKeys = new Map<string, Promise<KeyPair>>();

/** An identity's own key, which its host trusts whatever it saw first. */
export async function signingKey(store: Store, member: Member): Promise<KeyPair> {
  const name = `${store.dir}/${member.key}`;
  const loading = ownKeys.get(name) ?? loadSigningKey(store.dir, member.key);
  const pair = await loading;
  ownKeys.set(name, loading);
  if (!isKeyTrusted(store, member.key, pair.publicKey)) acceptKey(store, member.key, pair.publicKey);
  return pair;
}

/** Pins the key, if it is the first that has signed for this name. */
export function trustOf(store: Store, senderKey: string, publicKey: string, isSignatureGood: boolean): Trust {
  if (!isSignatureGood) return "forged";
  return recordKey(store, senderKey, publicKey) ? "verified" : "new-key";
}

/** Verifies a message that was stored unchecked because nobody here was its recipient. */
export async function withTrust<Row extends Heading>({ store }: Bus, message: Row): Promise<Row & { trust: Trust }> {
  if (message.trust) return { ...message, trust: message.trust };
  const packet: Packet = JSON.parse(rawPacket(store, message.packet) ?? "{}");
  const tags = parseTags(packet.tags);
  const isGood = tags !== undefined && (await hasGoodSignature(packet, tags, packet.topic));
  const trust = trustOf(store, message.sender_key, message.public_key ?? "", isGood);
  setTrust(store, message.n, trust);
  return { ...message, trust };
}

/** Every host that holds a name gets its mail, so two agents would act on each message. */
export async function sharedNameWarning({ store, member, identity }: Mailbox): Promise<string | undefined> {
  const { publicKey } = await signingKey(store, member);
  if (keysOf(store, member.key).every(({ key }) => key === publicKey)) return undefined;
  return `Another host has been seen using the name ${member.profile.name}, and both get its mail. Unless that is intended, choose another with \`${setupCommand(identity, "--agent NAME")}\`.`;
}
