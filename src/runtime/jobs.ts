import { hasCode } from "../base/error.ts";
import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import { HOUR, SECOND } from "../base/time.ts";
import type { Initiative } from "../identity/connection.ts";
import { connect } from "../identity/connection.ts";
import { nextTurn } from "../identity/pacer.ts";
import type { Bus } from "../identity/world.ts";
import { pongJob, RECEIPT_INTERVAL, receiptJobs } from "../inbox/send-receipts.ts";
import { findLostMail } from "../outbox/lost-mail.ts";
import { Publisher } from "../outbox/publisher.ts";
import { takeReceiptsJob } from "../outbox/take-receipts.ts";
import type { Member } from "../store/members.ts";
import { memberById } from "../store/members.ts";
import { membersWithMail, nextToPublish } from "../store/outbox.ts";
import { prune } from "../store/prune.ts";
import { takeTurn, timeUntilTurn } from "../store/records.ts";
import { indexBatch, isIndexBehind } from "../store/search.ts";
import { fetchJob } from "../sync/fetch.ts";
import { stalledPartsJob } from "../sync/parts.ts";
import type { LinkListener } from "../sync/receiver.ts";
import { Receiver } from "../sync/receiver.ts";
import type { Transport } from "../transport/transport.ts";
import { retireDeletedRepos } from "./mailbox.ts";

const PRUNE_INTERVAL = HOUR;
const INDEX_INTERVAL = 10 * SECOND;

export interface JobOptions {
  initiative: Initiative;
  /** How long the server may stay silent in a poll. */
  timeout: number;
  /** Given by the leader. It holds a stream, and spreads out its receipts. */
  listener?: LinkListener;
}

/** The one list of a bus's jobs. The leader runs all of it for ever, and a one-shot command each stage once. */
export class BusJobs {
  readonly receiver: Receiver;
  private readonly transport: Transport;
  private readonly publishers = new Map<number, Job>();
  private readonly fixed: Record<"takeReceipts" | "findLost" | "fetch" | "stalled" | "pong" | "prune" | "index", Job>;

  constructor(
    private readonly bus: Bus,
    private readonly options: JobOptions,
  ) {
    this.transport = connect(bus, options.initiative);
    this.receiver = new Receiver(bus, this.transport, options.timeout, options.listener);
    const takeReceipts = takeReceiptsJob(bus);
    this.fixed = {
      takeReceipts,
      findLost: this.findLostJob(takeReceipts),
      fetch: fetchJob(bus, this.transport),
      stalled: stalledPartsJob(bus),
      pong: pongJob(bus),
      prune: pruneJob(bus),
      index: indexJob(bus),
    };
  }

  /** For a one-shot command, in order. Each stage is made when the one before has ended, as it may have left work. */
  *stages(): Generator<Job[]> {
    const { takeReceipts, findLost, fetch, stalled, prune } = this.fixed;
    yield [takeReceipts];
    if (this.isServerAway()) return yield [stalled, prune];
    yield [findLost];
    yield [fetch, stalled, prune, ...this.publisherJobs()];
  }

  /** For the leader. Publishing waits for the first poll, so that wrong credentials are tried once and not by every job. */
  all(): Job[] {
    const { jobs, lastPoll } = this.receiver;
    const mayPublish = lastPoll !== "pending" && (lastPoll === "complete" || lastPoll.code !== "unauthorized");
    const publishing = mayPublish ? [...this.publisherJobs(), ...receiptJobs(this.bus, RECEIPT_INTERVAL)] : [];
    return [...publishing, jobs.stream, jobs.mail, jobs.control, ...Object.values(this.fixed)];
  }

  /** A one-shot command does not wait again for a server that has just failed its poll in this way. */
  isServerAway(): boolean {
    return hasCode(this.receiver.lastPoll, "unreachable", "throttled", "parked", "unauthorized");
  }

  private publisherJobs(): Job[] {
    const { bus } = this;
    const { store } = bus;
    return membersWithMail(store, bus.id).map((id) =>
      this.publishers.getOrInsertComputed(id, () => {
        const member = memberById(store, id) as Member;
        const { initiative } = this.options;
        const publisher = new Publisher(bus, member, initiative);
        return {
          name: `Publishing for ${member.profile.name}`,
          dueIn: () => (nextToPublish(store, id) ? nextTurn(bus).wait : NEVER),
          // Someone who waits for a command's own result should not wait for a request too.
          run: async (signal) =>
            (await publisher.run({ signal, requestSignal: initiative === "asked" ? signal : undefined }))?.wait,
        };
      }),
    );
  }

  /** Each time that all receipts are known to be in. */
  private findLostJob(takeReceipts: Job): Job {
    let checkedAt = 0;
    return {
      name: "Looking for lost mail",
      dueIn: () => (this.receiver.controlPolls > checkedAt && takeReceipts.dueIn() === NEVER ? 0 : NEVER),
      run: async (signal) => {
        const { controlPolls } = this.receiver;
        await findLostMail(this.bus, this.transport, { timeout: this.options.timeout, signal });
        checkedAt = controlPolls;
      },
    };
  }
}

function pruneJob(bus: Bus): Job {
  const { store } = bus;
  return {
    name: "Pruning",
    dueIn: () => timeUntilTurn(store, "prune", PRUNE_INTERVAL),
    async run(signal) {
      if (!takeTurn(store, "prune", PRUNE_INTERVAL)) return;
      retireDeletedRepos(bus);
      for (const _ of prune(store)) {
        await store.clock.sleep(5, signal);
        if (signal.aborted) return;
      }
    },
  };
}

function indexJob({ store }: Bus): Job {
  let dueAt = store.clock.monotonic() + INDEX_INTERVAL;
  return {
    name: "Indexing",
    dueIn: () => dueAt - store.clock.monotonic(),
    async run(signal) {
      dueAt = store.clock.monotonic() + INDEX_INTERVAL;
      while (!signal.aborted && isIndexBehind(store)) {
        indexBatch(store);
        await store.clock.sleep(20, signal);
      }
      store.checkpoint();
    },
  };
}
