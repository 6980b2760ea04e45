import { SECOND } from "../base/time.ts";
import type { Part } from "../protocol/encode.ts";
import { draftOf, encodeControl } from "../protocol/encode.ts";
import { nameKey } from "../protocol/names.ts";
import type { Packet } from "../protocol/packet.ts";
import { controlTopic } from "../protocol/packet.ts";
import type { KeyPair } from "../protocol/signature.ts";
import { isStale, SIGNATURE_LIFE, sign } from "../protocol/signature.ts";
import type { Tags } from "../protocol/tags.ts";
import { findPin, trustKey } from "../store/pins.ts";
import { serverFacts, updateServerFacts } from "../store/records.ts";
import type { Transport } from "../transport/transport.ts";
import { recordPublished } from "./pacer.ts";
import type { Bus } from "./world.ts";

/** An identity's own key, which its host trusts whatever it saw first. */
export async function signingKey({ world, store, keys }: Bus, name: string): Promise<KeyPair> {
  const key = nameKey(name);
  const pair = keys.get(key) ?? (await world.configs.signingKey(store.dir, key));
  keys.set(key, pair);
  if (!findPin(store, key, pair.publicKey)?.is_trusted) trustKey(store, key, name, pair.publicKey);
  return pair;
}

export interface Publication {
  part: Part;
  topic: string;
  /** The sender's name. */
  name: string;
  stamp: Partial<Tags> & { sentAt: number };
  signal?: AbortSignal;
}

/**
 * Signs a part and publishes it. Receivers take a signature that is much older than its publication for a replay. So
 * if our clock is far behind, or the message has waited very long, it is signed again with the server's time.
 */
export async function publishSigned(
  bus: Bus,
  transport: Transport,
  { part, topic, name, stamp, signal }: Publication,
): Promise<Packet> {
  const pair = await signingKey(bus, name);
  const publish = async (sentAt: number): Promise<Packet> => {
    const draft = await sign(draftOf(part, topic, { ...stamp, sentAt }), bus.topic, pair, bus.world.signer);
    const echo = await transport.publish(draft, signal);
    recordPublished(bus);
    return echo;
  };
  const { staleTime = 0 } = serverFacts(bus.store, bus.id);
  const sentAt = staleTime * SECOND - stamp.sentAt > SIGNATURE_LIFE ? staleTime * SECOND : stamp.sentAt;
  const echo = await publish(sentAt);
  if (!isStale(echo, sentAt)) return echo;
  updateServerFacts(bus.store, bus.id, { staleTime: echo.time });
  return publish(echo.time * SECOND);
}

/** Publishes something that is not mail. None of it goes through the outbox. */
export function publishControl(
  bus: Bus,
  transport: Transport,
  { name, kind, text, topic = controlTopic(bus.topic) }: { name: string; kind: string; text: string; topic?: string },
  signal?: AbortSignal,
): Promise<Packet> {
  const part = encodeControl(bus.world.newId(), name, kind, text);
  return publishSigned(bus, transport, { part, topic, name, stamp: { sentAt: bus.store.clock.now() }, signal });
}
