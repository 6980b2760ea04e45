import { BusError } from "../../base/error.ts";
import { pause, SECOND } from "../../base/time.ts";
import type { Packet } from "../../protocol/packet.ts";
import { packetNumbers, rawPacket } from "../../store/packets.ts";
import { REQUEST_PATIENCE } from "../../transport/ntfy.ts";
import { connect } from "../connection.ts";
import { signedNote } from "../control/send-notes.ts";
import { ingest } from "../ingest/ingest.ts";
import type { Mailbox } from "../mailbox.ts";
import { pollBus } from "./poll.ts";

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
