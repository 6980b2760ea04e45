import { BusError } from "../base/error.ts";
import { pause, SECOND } from "../base/time.ts";
import { MAX_BODY_BYTES } from "../protocol/body.ts";
import { newId } from "../protocol/packet.ts";
import type { Transport } from "./transport.ts";

/** The bus of one host. The sender ingests its own echo into the shared store, which is all the delivery there is. */
export const localTransport: Transport = {
  isRemote: false,
  packetBytes: MAX_BODY_BYTES,
  publish: async (draft) => ({ id: newId(), time: Math.floor(Date.now() / SECOND), event: "message", ...draft }),
  poll: async () => ({ isTruncated: false }),
  async stream(_topics, handlers, signal): Promise<void> {
    handlers.onOpen();
    while (!signal.aborted) {
      await pause(45 * SECOND, signal);
      handlers.onKeepalive();
    }
  },
  async download(): Promise<never> {
    throw new BusError("refused", "The local bus has no attachments.", "Ask the sender for the file.");
  },
};
