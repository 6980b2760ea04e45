import { BusError } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import { trustInKey } from "../identity/trust.ts";
import type { Bus } from "../identity/world.ts";
import type { Origin } from "../inbox/deliver.ts";
import { shownName } from "../output/quote.ts";
import { parseControl } from "../protocol/control.ts";
import type { Decoded } from "../protocol/decode.ts";
import { decodePacket } from "../protocol/decode.ts";
import { isName, nameKey } from "../protocol/names.ts";
import type { Packet } from "../protocol/packet.ts";
import type { Trust } from "../protocol/signature.ts";
import { hasGoodSignature, isStale, isWellSigned } from "../protocol/signature.ts";
import { isAddressed } from "../protocol/title.ts";
import { messageById } from "../store/messages.ts";
import { addPacket, unknownPackets } from "../store/packets.ts";
import { removePlainParts } from "../store/parts.ts";
import { addInboundReceipt } from "../store/receipts.ts";
import { updateServerFacts } from "../store/records.ts";
import { recordConfirmer, recordListening, recordName, rosterRow } from "../store/roster.ts";
import { addWarning } from "../store/warnings.ts";
import type { Batch, Incoming } from "./messages.ts";
import { startBatch, storeMessage, withdrawSeries } from "./messages.ts";
import { addPart } from "./parts.ts";

/** A packet that is new to the store, and whether its signature is good. */
export type Checked = Decoded & { isWellSigned: boolean };

export interface Source {
  origin: Exclude<Origin, "store">;
  /** For a replay: a hint of the server's clock, which tells how long ago each packet was sent. */
  serverNow?: number;
}

const PING_LIFE = 5 * SECOND;

/** The only door into the store. Packets may come in any order and any number of times. */
export async function ingest(bus: Bus, packets: Packet[], source: Source): Promise<void> {
  const unknown = unknownPackets(
    bus.store,
    bus.id,
    packets.map(({ id }) => id),
  );
  const checked = await Promise.all(
    packets
      .filter(({ id }) => unknown.has(id))
      .map(async (packet): Promise<Checked> => {
        const decoded = decodePacket(packet);
        const { tags, kind } = decoded;
        const isWellSigned =
          !!tags?.key && kind !== "damaged" && (await hasGoodSignature(packet, tags, bus.topic, bus.world.signer));
        return { ...decoded, isWellSigned };
      }),
  );
  if (checked.length > 0) storeApart(bus, checked, source);
}

/** For the answer to our own publish, which needs no check. It joins the caller's write. */
export function ingestEcho(bus: Bus, echo: Packet): void {
  storePackets(bus, [{ ...decodePacket(echo), isWellSigned: true }], { origin: "live" });
}

/** A packet that cannot be stored must not take its batch with it, or it would stop every later poll too. */
function storeApart(bus: Bus, packets: Checked[], source: Source): void {
  try {
    storePackets(bus, packets, source);
  } catch (error) {
    if (error instanceof BusError) throw error;
    const [only] = packets;
    if (only && packets.length === 1) {
      bus.world.log.debug(`Packet ${only.packet.id} cannot be stored: ${error}`);
      storePackets(bus, [{ ...only, kind: "damaged" }], source);
    } else for (const packet of packets) storeApart(bus, [packet], source);
  }
}

function storePackets(bus: Bus, packets: Checked[], { origin, serverNow }: Source): void {
  const { store } = bus;
  store.write(() => {
    const batch = startBatch(bus, origin);
    for (const packet of packets) storePacket(batch, packet, serverNow);
    batch.numbering.save();
    const { time = 0, expires } = packets.at(-1)?.packet ?? {};
    if (origin === "replay" && typeof expires === "number")
      updateServerFacts(store, bus.id, { retention: (expires - time) * SECOND });
  });
}

function storePacket(batch: Batch, checked: Checked, serverNow: number | undefined): void {
  const { bus } = batch;
  const { packet, tags, kind } = checked;
  const isMain = packet.topic === bus.topic;
  const packetNumber = addPacket(
    bus.store,
    bus.id,
    packet.id,
    isMain && kind !== "withdrawal" ? JSON.stringify(packet) : null,
  );
  if (packetNumber === undefined || (!isMain && !tags)) return;
  if (kind === "withdrawal") takeDeletion(bus, packet);
  else if (kind === "damaged") warnOfDamage(batch, checked);
  else storeSound(batch, checked, packetNumber, serverNow);
}

function storeSound(batch: Batch, checked: Checked, packetNumber: number, serverNow: number | undefined): void {
  const { bus } = batch;
  const { packet, route, kind } = checked;
  const trust = trustOf(bus, checked);
  const senderKey = nameKey(route.from);
  if (trust !== "forged" && isName(route.from)) recordName(bus.store, bus.id, senderKey, route.from, packet.time);
  const age = Math.max((serverNow ?? 0) - packet.time * SECOND, 0);
  const incoming: Incoming = { ...checked, packetNumber, senderKey, trust, age };
  if (kind === "control") takeControl(bus, incoming);
  else if (kind === "mail" && incoming.part) addPart(batch, incoming);
  else storeMessage(batch, incoming);
}

function takeDeletion(bus: Bus, { sequence_id, time }: Packet): void {
  withdrawSeries(bus, sequence_id ?? "", time);
  removePlainParts(bus.store, bus.id, sequence_id ?? "");
}

function trustOf(bus: Bus, { packet, route, tags, isWellSigned }: Checked): Trust {
  if (!tags?.key && !tags?.signature) return "unsigned";
  return isWellSigned && tags.key && !isStale(packet, tags.sentAt) ? trustInKey(bus, route.from, tags.key) : "forged";
}

/** A damaged copy claims nothing, so its good retry is still taken. That also withdraws this warning. */
function warnOfDamage({ bus, members }: Batch, { packet, tags, route }: Checked): void {
  const id = tags?.id ?? packet.id;
  if (tags?.kind || messageById(bus.store, id)) return;
  for (const member of members.filter(({ profile }) => isAddressed(route.to, profile.filters))) {
    const text = `A message from ${shownName(route.from)} arrived cut short, altered or past a limit, and was dropped. No good copy has come yet.`;
    addWarning(bus.store, { kind: "damaged", key: `${id}:${member.id}`, member: member.id, text });
  }
}

function takeControl({ store, id: bus }: Bus, { tags, bytes, trust, senderKey, packet, age }: Incoming): void {
  // Anyone can publish a signed packet again, and each copy would have a new id of the server's.
  if (trust === "forged" || addPacket(store, bus, `${tags?.key} ${tags?.id}`, null) === undefined) return;
  const body = bytes.toString();
  if (tags?.kind === "ping" && age < PING_LIFE) {
    updateServerFacts(store, bus, { pingedAt: store.clock.now() });
    store.announce();
  }
  for (const name of (tags?.kind === "pong" && parseControl("pong", body)?.listening) || []) {
    recordName(store, bus, nameKey(name), name, packet.time);
    recordListening(store, bus, nameKey(name), packet.time);
  }
  const receipt = tags?.kind === "receipt" && isWellSigned(trust) && parseControl("receipt", body);
  if (!receipt) return;
  const isFirst = !rosterRow(store, bus, senderKey)?.confirms;
  if (trust === "verified") recordConfirmer(store, bus, senderKey, receipt.about);
  addInboundReceipt(store, bus, { sender: senderKey, trust, time: packet.time, is_first: Number(isFirst), body });
}
