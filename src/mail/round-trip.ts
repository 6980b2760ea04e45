import { BusError } from "../base/error.ts";
import { pause, SECOND } from "../base/time.ts";
import { draftOf, paginate } from "../protocol/envelope.ts";
import { type Draft, MIN_PRIORITY, newId, type Packet } from "../protocol/packet.ts";
import { sign } from "../protocol/signature.ts";
import { formatTitle } from "../protocol/title.ts";
import type { Member } from "../store/members.ts";
import { packetNumbers, rawPacket } from "../store/packets.ts";
import { REQUEST_PATIENCE } from "../transport/ntfy.ts";
import { connect } from "./connection.ts";
import { ingest } from "./ingest.ts";
import type { Bus, Mailbox } from "./mailbox.ts";
import { pollBus } from "./poll.ts";
import { signingKey } from "./trust.ts";

/** A signed packet that is not mail: it reaches no inbox, and a phone stays silent. */
export async function signedNote(bus: Bus, member: Member, topic: string, kind: string, text: string): Promise<Draft> {
  const { name } = member.profile;
  const title = formatTitle({ from: name, to: [name], subject: kind });
  const [page] = paginate({ id: newId(), title, body: Buffer.from(text), priority: MIN_PRIORITY }, text.length * 4);
  if (!page) throw new Error("A note has no text.");
  return sign(draftOf(page, topic, { kind, sentAt: Date.now() }), bus.topic, await signingKey(bus.store, member));
}

/** Publishes a probe and sees it come back into the store by the way that all mail takes. */
export async function roundTrip({
  bus,
  store,
  member,
  identity,
}: Mailbox): Promise<{ echo: Packet; milliseconds: number }> {
  const transport = connect(bus, identity.bus.authEnv, "asked");
  const draft = await signedNote(bus, member, bus.topic, "probe", "ntfy-bus is checking the round trip.");
  const startedAt = performance.now();
  const echo = await transport.publish(draft);
  if (!transport.isRemote) await ingest(bus, [echo]);
  for (const delay of [0, SECOND / 2, 2 * SECOND]) {
    await pause(delay);
    await pollBus(bus, transport, { patience: REQUEST_PATIENCE, withControl: true });
    const [n] = packetNumbers(store, bus.id, [echo.id]);
    const stored: Partial<Packet> = JSON.parse((n && rawPacket(store, n)) || "{}");
    if (stored.message === draft.message) return { echo, milliseconds: Math.ceil(performance.now() - startedAt) };
  }
  const next = "Turn the server's message cache on (cache-duration above 0), with no batching.";
  throw new BusError("refused", `${bus.endpoint} took a message but did not give it back.`, next);
}
