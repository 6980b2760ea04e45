import { SECOND } from "../base/time.ts";
import { ingest } from "../mail/ingest/ingest.ts";
import type { Mailbox } from "../mail/mailbox.ts";
import { newId } from "../protocol/packet.ts";
import { noticeText } from "./notice.ts";
import { Ringer } from "./ringer.ts";

/**
 * A `wait` handles one message in its life, and code that runs for the first time is three times slower. So it
 * first takes a made-up message all the way to a notice, in a transaction that is rolled back.
 */
export async function rehearse(mailbox: Mailbox, slot: number): Promise<void> {
  const { bus, identity } = mailbox;
  const title = `${identity.name}→${identity.name}: rehearsal`;
  const packet = { id: newId(), time: Math.floor(Date.now() / SECOND), event: "message", topic: bus.topic, title };
  const ringThenRollBack = (): never => {
    const ring = new Ringer(mailbox, slot).take();
    throw new Error(ring && noticeText(ring));
  };
  await ingest(bus, [packet], { alongside: ringThenRollBack }).catch(() => {});
}
