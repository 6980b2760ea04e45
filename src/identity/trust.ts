import { setupCommand } from "../config/identity.ts";
import { isName, nameKey } from "../protocol/names.ts";
import type { Trust } from "../protocol/signature.ts";
import { hasGoodSignature } from "../protocol/signature.ts";
import { parseTags } from "../protocol/tags.ts";
import type { MessageRow } from "../store/messages.ts";
import { setTrust } from "../store/messages.ts";
import { storedPacket } from "../store/packets.ts";
import { addUntrustedPin, findPin, lookAlikeOf, pinsOf, trustKey } from "../store/pins.ts";
import { addWarning } from "../store/warnings.ts";
import { signingKey } from "./signing.ts";
import type { Bus, Mailbox } from "./world.ts";

/** What a good signature is worth. The first key for a name is pinned, unless that name could pass for another. */
export function trustInKey({ store, id: bus }: Bus, sender: string, publicKey: string): "verified" | "new-key" {
  const key = nameKey(sender);
  const pin = findPin(store, key, publicKey);
  if (pin) return pin.is_trusted ? "verified" : "new-key";
  const isFirst = isName(sender) && pinsOf(store, key).length === 0;
  const original = isFirst ? lookAlikeOf(store, key, sender) : undefined;
  if (isFirst && !original) {
    trustKey(store, key, sender, publicKey);
    return "verified";
  }
  addUntrustedPin(store, key, publicKey);
  if (original) {
    const spelling = sender.replace(/[^ -~]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
    const text = `A new name, ${spelling}, only looks like ${original}, so its mail is not verified. If it is someone else that you know, your user can run \`ntfy-bus trust ${sender}\`.`;
    addWarning(store, { kind: "new-key", key: `${key}:`, bus, text });
  }
  return "new-key";
}

/** Checks the signature of a message that was stored unchecked. */
export async function withTrust(bus: Bus, message: MessageRow): Promise<MessageRow & { trust: Trust }> {
  if (message.trust !== "unchecked") return { ...message, trust: message.trust };
  const packet = storedPacket(bus.store, message.packet);
  const tags = parseTags(packet?.tags);
  const isGood = packet && tags && (await hasGoodSignature(packet, tags, packet.topic, bus.world.signer));
  const trust = isGood ? trustInKey(bus, message.sender, message.public_key ?? "") : "forged";
  setTrust(bus.store, message.n, trust);
  return { ...message, trust };
}

/** Every host that holds a name gets its mail, so two agents would act on each message. */
export async function sharedNameWarning({ bus, store, member, identity }: Mailbox): Promise<string | undefined> {
  const { publicKey } = await signingKey(bus, identity.name);
  if (pinsOf(store, member.key).every(({ key }) => key === publicKey)) return undefined;
  return `Another host has been seen using the name ${identity.name}, and both get its mail. Unless that is intended, choose another with \`${setupCommand(identity, "--agent NAME")}\`.`;
}
