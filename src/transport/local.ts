import type { Clock } from "../base/clock.ts";
import { BusError } from "../base/error.ts";
import { SECOND, toSeconds } from "../base/time.ts";
import type { Transport } from "./transport.ts";

/** The bus of one host. The sender ingests its own echo into the shared store, which is all the delivery there is. */
export function localTransport(clock: Clock, newPacketId: () => string): Transport {
  return {
    publish: async (draft) => ({ id: newPacketId(), time: toSeconds(clock.now()), event: "message", ...draft }),
    poll: async () => ({ isTruncated: false }),
    async stream(_topics, handlers, signal): Promise<void> {
      handlers.onOpen();
      while (!signal.aborted) {
        await clock.sleep(45 * SECOND, signal);
        handlers.onKeepalive();
      }
    },
    async download(): Promise<never> {
      throw new BusError("refused", "The local bus has no attachments.", "Ask the sender for the file.");
    },
  };
}
