import { pause, SECOND } from "../../base/time.ts";
import { hasChores, PRUNE_INTERVAL, PRUNE_JOB } from "../../store/chores.ts";
import { type Member, membersOn } from "../../store/members.ts";
import { membersWithMail } from "../../store/outbox.ts";
import { pruneBatch } from "../../store/prune.ts";
import { indexBatch } from "../../store/search.ts";
import { takeTurn } from "../../store/state.ts";
import type { Transport } from "../../transport/transport.ts";
import type { Initiative } from "../connection.ts";
import { answerPing, RECEIPT_INTERVAL, sendReceipts } from "../control/send-notes.ts";
import { doDeferredWork } from "../ingest/deferred.ts";
import { showStalledSets } from "../ingest/parts.ts";
import type { Bus } from "../mailbox.ts";
import { retireDeletedRepos } from "../retire.ts";
import { Drain } from "../sending/drain.ts";

const RETRY_AFTER_ERROR = 5 * SECOND;
const INDEX_INTERVAL = 10 * SECOND;

type Job = [name: string, run: () => Promise<void>];

/** What whoever captures does besides: drain the outboxes, fetch bodies, show stalled parts, confirm, prune. */
export class Chores {
  private readonly running = new Set<string>();
  private indexAt = Date.now() + INDEX_INTERVAL;

  constructor(
    private readonly bus: Bus,
    private readonly transport: Transport,
    private readonly initiative: Initiative,
  ) {}

  /** Starts whatever is due and not yet running, and returns at once. */
  start(signal: AbortSignal, onError: (error: unknown) => void): void {
    const { bus } = this;
    const jobs: Job[] = hasChores(bus.store, bus.id) ? this.jobs(signal, () => Number.POSITIVE_INFINITY) : [];
    if (jobs.length > 0)
      jobs.push(
        ["pong", () => answerPing(bus, signal)],
        ["receipts", () => sendReceipts(bus, RECEIPT_INTERVAL, signal)],
      );
    if (Date.now() > this.indexAt) jobs.push(["index", () => this.index(signal)]);
    for (const [name, job] of jobs) {
      if (this.running.has(name)) continue;
      this.running.add(name);
      job()
        .catch((error) => {
          if (!signal.aborted) onError(error);
          return pause(RETRY_AFTER_ERROR, signal);
        })
        .finally(() => this.running.delete(name));
    }
  }

  /** Does what is due, giving up on an outbox that makes no progress for `patience`. */
  async finish(patience: number): Promise<void> {
    if (!hasChores(this.bus.store, this.bus.id)) return;
    // Someone is waiting for a command's own result, so the outbox gets no more than that in all.
    const signal = this.initiative === "asked" ? AbortSignal.timeout(patience) : new AbortController().signal;
    await Promise.all(this.jobs(signal, () => Date.now() + patience).map(([, job]) => job()));
  }

  private jobs(signal: AbortSignal, deadline: () => number): Job[] {
    const { store, id } = this.bus;
    const waiting = membersWithMail(store);
    const senders = waiting.length > 0 ? membersOn(store, id).filter((member) => waiting.includes(member.id)) : [];
    return [
      ...senders.map((member): Job => [`send-${member.id}`, () => this.send(member, signal, deadline)]),
      ["receive", () => this.receive()],
      ["prune", () => this.prune(signal)],
    ];
  }

  private async receive(): Promise<void> {
    const hasFetched = await doDeferredWork(this.bus, this.transport);
    if (showStalledSets(this.bus) || hasFetched) await this.bus.store.ringBell();
  }

  private async index(signal: AbortSignal): Promise<void> {
    this.indexAt = Date.now() + INDEX_INTERVAL;
    do await pause(20, signal);
    while (!signal.aborted && indexBatch(this.bus.store));
    this.bus.store.checkpoint();
  }

  private async prune(signal: AbortSignal): Promise<void> {
    if (!takeTurn(this.bus.store, PRUNE_JOB, PRUNE_INTERVAL)) return;
    retireDeletedRepos(this.bus);
    while (!signal.aborted && pruneBatch(this.bus.store)) await pause(5, signal);
  }

  private async send(member: Member, signal: AbortSignal, deadline: () => number): Promise<void> {
    const drain = new Drain(this.bus, member, this.initiative);
    let giveUpAt = deadline();
    const onPage = (): void => {
      giveUpAt = deadline();
    };
    while (!signal.aborted) {
      const stall = await drain.run({ signal, onPage, isGentle: this.initiative === "automatic" });
      if (!stall || stall.retryAt > giveUpAt) return;
      await pause(Math.min(stall.retryAt - Date.now(), RETRY_AFTER_ERROR), signal);
    }
  }
}
