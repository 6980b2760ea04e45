import { BROADCAST, nameKey } from "../../protocol/names.ts";
import { isNameKnown } from "../../store/names.ts";
import type { Mailbox } from "../mailbox.ts";
import { enqueue, type SendRequest } from "./enqueue.ts";
import { type PublishOptions, publish, type Sent } from "./publish.ts";

export interface SendOptions extends PublishOptions {
  warn(text: string): void;
  /** Called once the message is safe in the outbox. */
  onQueued?(id: string): void;
}

/** Queues a message and sees it published. */
export async function sendMessage(mailbox: Mailbox, request: SendRequest, options: SendOptions): Promise<Sent> {
  const { id, to, warnings } = await enqueue(mailbox, request);
  for (const warning of warnings) options.warn(warning);
  options.onQueued?.(id);
  const sent = await publish(mailbox, id, options);
  const unseen = to.filter((name) => name !== BROADCAST && !isNameKnown(mailbox.store, mailbox.bus.id, nameKey(name)));
  if (unseen.length === 0 || sent.state === "failed") return sent;
  const { strangerWarnings } = await import("./strangers.ts");
  // The message is on its way, so nothing that goes wrong here may look like its failure.
  for (const warning of await strangerWarnings(mailbox, unseen, !sent.error).catch(() => [])) options.warn(warning);
  return sent;
}
