import { BusError, hasCode, toBusError } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import { mayUseControl } from "../identity/connection.ts";
import type { Bus } from "../identity/world.ts";
import type { Packet } from "../protocol/packet.ts";
import { controlTopic } from "../protocol/packet.ts";
import { serverFacts, updateServerFacts } from "../store/records.ts";
import type { StreamHandlers, Transport } from "../transport/transport.ts";
import { ingest } from "./ingest.ts";
import { hasJumpedAhead } from "./numbering.ts";

const OPEN_TIMEOUT = 10 * SECOND;
const USUAL_KEEPALIVE = 45 * SECOND;
/** How long a message waits for the one that it overtook. */
const REORDER_WAIT = 250;

/**
 * Takes live packets until the connection fails, and throws why. It gives speed only: polls are what make sure that
 * nothing is lost.
 */
export async function listen(bus: Bus, transport: Transport, onOpen: () => void, stop: AbortSignal): Promise<never> {
  const { store } = bus;
  const { clock } = store;
  const dropped = new AbortController();
  const signal = AbortSignal.any([stop, dropped.signal]);
  let cancelWatchdog = (): void => {};
  // A connection can die without a word, and a buffering proxy never lets it start.
  const dropAfter = (timeout: number, why: string): void => {
    cancelWatchdog();
    cancelWatchdog = clock.after(timeout, () =>
      dropped.abort(new BusError("unreachable", why, "It is being opened again.")),
    );
  };
  let keepalive = serverFacts(store, bus.id).keepalive ?? USUAL_KEEPALIVE;
  let keepaliveAt = 0;
  const onHeard = (): void => dropAfter(keepalive * 1.2 + 4 * SECOND, "The stream went silent.");

  // Held in memory only, which is safe: the next poll would bring them again.
  const overtakers: Packet[] = [];
  let cancelFlush: (() => void) | undefined;
  const flush = (): Promise<void> => {
    cancelFlush?.();
    cancelFlush = undefined;
    return ingest(bus, overtakers.splice(0), { origin: "live" });
  };

  const handlers: StreamHandlers = {
    onOpen() {
      keepaliveAt = clock.monotonic();
      onHeard();
      onOpen();
    },
    onKeepalive() {
      const gap = Math.round((clock.monotonic() - keepaliveAt) / SECOND) * SECOND;
      keepaliveAt = clock.monotonic();
      // ntfy allows no less than 5 s. A shorter gap is two keepalives that were held up together.
      if (gap >= 5 * SECOND) keepalive = gap;
      updateServerFacts(store, bus.id, { keepalive, heardAt: clock.now() });
      onHeard();
    },
    async onPackets(packets) {
      onHeard();
      overtakers.push(...packets);
      if (!hasJumpedAhead(bus, overtakers)) return flush();
      cancelFlush ??= clock.after(REORDER_WAIT, () => flush().catch((error) => dropped.abort(error)));
    },
  };
  const open = (topics: string[]): Promise<void> => transport.stream(topics, handlers, signal);
  try {
    dropAfter(OPEN_TIMEOUT, "The stream did not open. A proxy may be buffering it.");
    // One denied topic refuses the whole stream.
    await open(mayUseControl(bus) ? [bus.topic, controlTopic(bus.topic)] : [bus.topic]).catch((error) =>
      hasCode(error, "denied") ? open([bus.topic]) : Promise.reject(error),
    );
    throw signal.reason;
  } catch (error) {
    throw toBusError(dropped.signal.aborted ? dropped.signal.reason : error);
  } finally {
    cancelWatchdog();
    cancelFlush?.();
  }
}
