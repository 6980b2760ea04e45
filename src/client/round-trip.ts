import { BusError } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import type { Session } from "../config/session.ts";
import { connect } from "../identity/connection.ts";
import { publishControl } from "../identity/signing.ts";
import type { Bus, Mailbox } from "../identity/world.ts";
import type { Packet } from "../protocol/packet.ts";
import { mailboxOn } from "../runtime/mailbox.ts";
import { packetNumbers, storedPacket } from "../store/packets.ts";
import { ingestEcho } from "../sync/ingest.ts";
import { pollControl, pollMail } from "../sync/poll.ts";
import { REQUEST_TIMEOUT } from "../transport/transport.ts";

export interface RoundTrip {
  mailbox: Mailbox;
  echo: Packet;
  milliseconds: number;
}

/**
 * Publishes a probe and sees it come back into the store by the way that all mail takes. An identity that is new to the
 * store joins at the probe's time, so that no clock but the server's decides which mail was before its time.
 */
export async function roundTrip(bus: Bus, session?: Session): Promise<RoundTrip> {
  const { store } = bus;
  const transport = connect(bus, "asked");
  const probe = {
    name: bus.identity.name,
    kind: "probe",
    text: "ntfy-bus is checking the round trip.",
    topic: bus.topic,
  };
  const startedAt = store.clock.monotonic();
  const echo = await publishControl(bus, transport, probe);
  const mailbox = await mailboxOn(bus, session, { clock: "server", setupTime: echo.time, joinedTime: echo.time });
  if (bus.isLocal) ingestEcho(bus, echo);
  for (const delay of [0, SECOND / 2, 2 * SECOND]) {
    await store.clock.sleep(delay);
    if (!bus.isLocal) {
      const options = { timeout: REQUEST_TIMEOUT };
      // `doctor` has a check of its own for the control topic.
      await Promise.all([pollMail(bus, transport, options), pollControl(bus, transport, options).catch(() => {})]);
    }
    const stored = storedPacket(store, packetNumbers(store, bus.id, [echo.id])[0]);
    if (stored?.message === probe.text)
      return { mailbox, echo, milliseconds: Math.ceil(store.clock.monotonic() - startedAt) };
  }
  const next = "Turn the server's message cache on (cache-duration above 0), with no batching.";
  throw new BusError("refused", `${bus.endpoint} took a message but did not give it back.`, next);
}
