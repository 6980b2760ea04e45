import { BusError } from "../../base/error.ts";
import { SECOND } from "../../base/time.ts";
import { withLock } from "../../store/lock.ts";
import { type Outgoing, outgoingById, outgoingByPrefix, requeue, updateOutgoing } from "../../store/outbox.ts";
import { failureKey, withdrawWarnings } from "../../store/warnings.ts";
import type { Mailbox } from "../mailbox.ts";
import { noSuchMessage, pickByPrefix } from "../reading/lookup.ts";

export function findOutgoing({ store, member }: Mailbox, prefix: string): Outgoing {
  const message = pickByPrefix(outgoingByPrefix(store, member.id, prefix), prefix);
  if (!message) throw noSuchMessage(prefix);
  return message;
}

/** Puts a failed message at the end of the queue. It keeps its id, so whoever has it does not get it twice. */
export function retry({ store }: Mailbox, { id, state }: Outgoing): void {
  if (state === "queued") return;
  if (state !== "failed")
    throw new BusError("usage", `${id} has been published.`, "Only a failed message can be retried.");
  store.write(() => {
    requeue(store, id);
    withdrawWarnings(store, failureKey(id));
  });
}

/** Waits for any publish in flight, so that a message is never both cancelled and sent. */
export async function cancel({ store, member }: Mailbox, { id }: Outgoing): Promise<void> {
  const isDone = await withLock(store.dir, `outbox-${member.id}`, 15 * SECOND, async () => {
    const message = outgoingById(store, id) as Outgoing;
    if (message.state === "failed") return true;
    if (message.state !== "queued") throw new BusError("usage", `${id} has been published.`, "Send a correction.");
    const error = message.seq === null ? "Cancelled." : "Cancelled. An earlier attempt may have reached the server.";
    updateOutgoing(store, id, { state: "failed", error, error_code: "usage" });
    return true;
  });
  if (!isDone) throw new BusError("other", "The queue is being published right now.", "Try again in a moment.");
}
