import { NEVER } from "../base/job.ts";
import { toSeconds } from "../base/time.ts";
import type { Identity } from "../config/identity.ts";
import type { World } from "../identity/world.ts";
import { loadMessage } from "../inbox/page.ts";
import type { Message } from "../output/message.ts";
import { deliveriesAfter, lastDeliveryNumber } from "../store/deliveries.ts";
import { inSentOrder, messageByNumber, trafficAfter } from "../store/messages.ts";
import { serverFacts } from "../store/records.ts";
import { lastMessageNumber } from "../store/search.ts";
import { catchUp } from "./catch-up.ts";
import type { Upgrade } from "./run-loop.ts";
import { runLoop } from "./run-loop.ts";

const BATCH = 500;

export interface WatchOptions {
  stop: AbortController;
  /** The whole topic, and not only this identity's mail. */
  isAllTraffic?: boolean;
  upgrade?: Upgrade;
  /** Called once, when old mail has been passed. */
  onWatching(identity: Identity): void;
}

/** Hands each new message to `show`, and marks nothing. */
export async function watchMail(
  world: World,
  { stop, isAllTraffic, upgrade, onWatching }: WatchOptions,
  show: (message: Message) => Promise<void>,
): Promise<void> {
  const startedAt = world.clock.now();
  let cursor = upgrade?.inherited?.state;
  let failure: unknown;
  await runLoop(world, {
    role: "watch",
    signal: stop.signal,
    upgrade,
    state: () => cursor,
    async start(mailbox) {
      const { store, bus, member } = mailbox;
      const newest = (): number => (isAllTraffic ? lastMessageNumber(store) : lastDeliveryNumber(store));
      const after = (n: number): { n: number; message: number }[] =>
        isAllTraffic
          ? trafficAfter(store, bus.id, n, BATCH).map((n) => ({ n, message: n }))
          : deliveriesAfter(store, member.id, n, BATCH);
      const isFirst = cursor === undefined;
      cursor = Math.min(cursor ?? NEVER, newest());
      if (isFirst) await catchUp(mailbox, { initiative: "automatic" });
      // What that brought in is old mail, except for anything sent while it ran.
      const caughtUpTo = isFirst ? newest() : 0;
      const startTime = toSeconds(startedAt - Math.max(serverFacts(store, bus.id).clockLead ?? 0, 0));
      if (isFirst) onWatching(mailbox.identity);
      const showNews = async (): Promise<void> => {
        for (let last = newest(); (cursor ?? 0) < last; last = newest()) {
          const batch = after(cursor ?? 0);
          const news = batch.filter(
            ({ n, message }) => n > caughtUpTo || messageByNumber(store, message).time >= startTime,
          );
          for (const n of inSentOrder(
            store,
            news.map(({ message }) => message),
          ))
            await show(await loadMessage(bus, n));
          cursor = batch.at(-1)?.n ?? last;
        }
      };
      return {
        onChange: () =>
          showNews().catch((error) => {
            failure = error;
            stop.abort();
          }),
      };
    },
  });
  if (failure) throw failure;
}
