import { type BusError, explain } from "../../base/error.ts";
import { quoted } from "../../output/quote.ts";
import { type Outgoing, updateOutgoing } from "../../store/outbox.ts";
import { addWarning, failureKey } from "../../store/warnings.ts";
import type { Bus } from "../mailbox.ts";

/** Keeps the message as failed, and leaves word for its sender. */
export function failMessage({ store }: Bus, message: Outgoing, error: BusError): void {
  store.write(() => {
    updateOutgoing(store, message.id, { state: "failed", awaited: 0, error: explain(error), error_code: error.code });
    const text = `Message ${message.id} (${quoted(message.title, 100)}) failed. ${explain(error)} To send it again: ntfy-bus sent --retry ${message.id}`;
    addWarning(store, { member: message.member, key: failureKey(message.id), text });
  });
}
