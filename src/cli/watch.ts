import { untilStopped } from "../base/process.ts";
import { refresh } from "../mail/capture/refresh.ts";
import { reside } from "../mail/capture/resident.ts";
import { inheritedNumber } from "../mail/capture/upgrade.ts";
import type { Mailbox } from "../mail/mailbox.ts";
import { loadMessage } from "../mail/reading/inbox.ts";
import { note } from "../output/print.ts";
import { deliveriesAfter, lastDeliveryNumber } from "../store/deliveries.ts";
import { headingByNumber, inSentOrder, lastMessageNumber, trafficAfter } from "../store/messages.ts";
import { defineCommand, JSON_FLAG } from "./arguments.ts";
import { printMessages } from "./reading.ts";

const BATCH = 500;
const LONGEST_BODY_SHOWN = 8000;

export default defineCommand({
  example: "ntfy-bus watch\nntfy-bus watch --all --json",
  args: { all: { type: "boolean", description: "The whole topic, not only your mail" }, ...JSON_FLAG },
  async run({ all, json }) {
    const stop = untilStopped();
    const startedAt = Math.floor(performance.timeOrigin / 1000);
    let cursor = inheritedNumber();
    let failure: unknown;
    const newest = ({ store }: Mailbox): number => (all ? lastMessageNumber(store) : lastDeliveryNumber(store));
    const after = ({ store, bus, member }: Mailbox, n: number): { n: number; message: number }[] =>
      all
        ? trafficAfter(store, bus.id, n, BATCH).map((n) => ({ n, message: n }))
        : deliveriesAfter(store, member.id, n, BATCH);

    await reside({
      role: "watch",
      signal: stop.signal,
      carry: () => cursor,
      async start(mailbox) {
        const isFirst = cursor === undefined;
        cursor = Math.min(cursor ?? Number.POSITIVE_INFINITY, newest(mailbox));
        if (isFirst) await refresh(mailbox, { initiative: "automatic" });
        // What that brought in is old mail, except for anything sent while it ran.
        const caughtUpTo = isFirst ? newest(mailbox) : 0;
        if (isFirst) note(`Watching ${all ? "all traffic" : `mail for ${mailbox.identity.name}`}. Ctrl-C ends it.`);
        const print = async (): Promise<void> => {
          for (let last = newest(mailbox); (cursor ?? 0) < last; last = newest(mailbox)) {
            const batch = after(mailbox, cursor ?? 0);
            const fresh = batch.filter(
              ({ n, message }) => n > caughtUpTo || headingByNumber(mailbox.store, message).time >= startedAt,
            );
            for (const n of inSentOrder(
              mailbox.store,
              fresh.map(({ message }) => message),
            )) {
              await printMessages([await loadMessage(mailbox, n)], json, LONGEST_BODY_SHOWN);
            }
            cursor = batch.at(-1)?.n ?? last;
          }
        };
        return {
          look: () =>
            print().catch((error) => {
              failure = error;
              stop.abort();
            }),
        };
      },
    });
    if (failure) throw failure;
  },
});
