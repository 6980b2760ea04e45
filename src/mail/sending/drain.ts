import { BusError, explain, toBusError } from "../../base/error.ts";
import { backoff, pause, SECOND } from "../../base/time.ts";
import { draftOf, type Page, paginate } from "../../protocol/envelope.ts";
import { bulkTopic, controlTopic, type Packet } from "../../protocol/packet.ts";
import { sign } from "../../protocol/signature.ts";
import { tryLock } from "../../store/lock.ts";
import type { Member } from "../../store/members.ts";
import {
  assignNumber,
  confirmNumber,
  nextOutgoing,
  type Outgoing,
  outgoingBody,
  outgoingById,
  updateOutgoing,
} from "../../store/outbox.ts";
import { REQUEST_PATIENCE } from "../../transport/ntfy.ts";
import type { Transport } from "../../transport/transport.ts";
import { connect, credentialsFor, type Initiative } from "../connection.ts";
import { ingest } from "../ingest/ingest.ts";
import type { Bus } from "../mailbox.ts";
import { nextTurn, notePublished, notePublishRefused } from "../pacer.ts";
import { signingKey } from "../trust.ts";
import { failMessage } from "./failure.ts";

/** Why a drain stopped with mail still queued, and when it is worth going on. */
export interface Stall {
  retryAt: number;
  reason: string;
}

export interface DrainOptions {
  signal?: AbortSignal;
  /** The signal stops the drain, but lets a request that has begun finish. */
  isGentle?: boolean;
  /** Stop once this message has left the queue. */
  upTo?: string;
  onPage?(message: Outgoing): void;
}

/** A holder of the lock that has been quiet for this long is suspended. Overlap only makes duplicates. */
const ABANDONED_AFTER = 2 * REQUEST_PATIENCE + 5 * SECOND;

const inFlight = new Set<Promise<unknown>>();

/** Call before exiting. A publish whose answer nobody waits for would have to be made again. */
export async function settlePublishes(): Promise<void> {
  if (inFlight.size > 0) await Promise.race([Promise.allSettled(inFlight), pause(SECOND)]);
}

/** Publishes one identity's queue, in order and one request at a time. */
export class Drain {
  private readonly transport: Transport;
  private failures = 0;
  private readonly pages = new Map<string, Page[]>();

  constructor(
    private readonly bus: Bus,
    private readonly member: Member,
    initiative: Initiative,
  ) {
    this.transport = connect(bus, credentialsFor(bus, member), initiative);
  }

  async run({ signal, isGentle, upTo, onPage }: DrainOptions = {}): Promise<Stall | undefined> {
    const { store } = this.bus;
    const lock = tryLock(store.dir, `outbox-${this.member.id}`);
    try {
      for (let next = nextOutgoing(store, this.member.id); next; next = nextOutgoing(store, this.member.id)) {
        if (upTo && outgoingById(store, upTo)?.state !== "queued") break;
        if (!lock && Date.now() - next.touched_at < ABANDONED_AFTER) {
          return { retryAt: Date.now() + 10, reason: next.error ?? "Another process is working through the queue." };
        }
        const turn = nextTurn(this.bus);
        if (turn.at > Date.now() || signal?.aborted) return { retryAt: turn.at, reason: turn.reason };
        const attempt = this.publishPage(next, isGentle ? undefined : signal);
        inFlight.add(attempt);
        const stall = await attempt
          .catch((error) => this.handle(next, toBusError(error)))
          .finally(() => inFlight.delete(attempt));
        if (stall) return stall;
        onPage?.(next);
      }
    } finally {
      lock?.release();
    }
    return undefined;
  }

  private async publishPage(queued: Outgoing, signal?: AbortSignal): Promise<undefined> {
    const { bus } = this;
    const pages = this.pagesOf(queued);
    const page = pages[queued.pages_sent] as Page;
    const message = bus.store.write(() => {
      if (!page.isBulkPart && outgoingById(bus.store, queued.id)?.seq === null) assignNumber(bus.store, queued);
      updateOutgoing(bus.store, queued.id, { touched_at: Date.now(), pages: pages.length });
      return outgoingById(bus.store, queued.id) as Outgoing;
    });
    const draft = draftOf(page, bus.topic, {
      sentAt: message.created_at,
      stream: message.stream ?? undefined,
      seq: message.seq ?? undefined,
      skipped: message.skipped ?? undefined,
      replyTo: message.reply_to ?? undefined,
      asks: Number(message.ask_until !== null),
      hops: message.hops,
    });
    if (page.isBulkPart) {
      await this.transport.publish(draft, signal).catch((error) => explainBulkDenial(bus, error));
      bus.store.write(() => this.confirm(queued, pages.length));
      return;
    }
    // A resend goes where phones do not listen.
    if (message.state === "resending") draft.topic = controlTopic(bus.topic);
    const echo = await this.transport.publish(
      await sign(draft, bus.topic, await signingKey(bus.store, this.member)),
      signal,
    );
    await ingest(bus, [echo], { isOwn: true, alongside: () => this.confirm(queued, pages.length, echo) });
    await bus.store.ringBell();
  }

  private confirm(before: Outgoing, pages: number, echo?: Packet): void {
    const { store } = this.bus;
    const message = outgoingById(store, before.id) as Outgoing;
    const isWhole = before.pages_sent + 1 === pages;
    const isFirst = echo && (before.pages_sent === 0 || before.bulk);
    this.failures = 0;
    notePublished(this.bus);
    if (message.pages_sent !== before.pages_sent) return;
    updateOutgoing(store, message.id, {
      pages_sent: before.pages_sent + 1,
      touched_at: Date.now(),
      ...(isFirst && { packet_id: echo.id, packet_time: echo.time }),
      ...(isWhole && { state: "published", error: null, error_code: null }),
    });
    if (!isWhole) return;
    confirmNumber(store, message);
    this.pages.delete(message.id);
  }

  private handle(message: Outgoing, error: BusError): Stall | undefined {
    const { store } = this.bus;
    const reason = explain(error);
    if (error.isFinal) {
      this.pages.delete(message.id);
      failMessage(this.bus, message, error);
      // What follows would only add failed logins. It waits for other credentials.
      return error.code === "unauthorized" ? { retryAt: Number.POSITIVE_INFINITY, reason } : undefined;
    }
    if (error.code === "other" || error.code === "config") throw error;
    store.write(() => {
      updateOutgoing(store, message.id, { error: reason, touched_at: Date.now() });
      if (error.code !== "unreachable") notePublishRefused(this.bus, error);
    });
    return { retryAt: Math.max(Date.now() + backoff(this.failures++), nextTurn(this.bus).at), reason };
  }

  private pagesOf(message: Outgoing): Page[] {
    return this.pages.getOrInsertComputed(message.id, () => {
      const body = outgoingBody(this.bus.store, message.id) as Uint8Array;
      return paginate({ ...message, body }, this.transport.packetBytes);
    });
  }
}

function explainBulkDenial({ endpoint, topic }: Bus, error: unknown): never {
  if (toBusError(error).code !== "denied") throw error;
  const problem = `A body this large travels on the topic ${bulkTopic(topic)}, which ${endpoint} denies.`;
  throw new BusError(
    "denied",
    problem,
    `Have the operator grant access to "${topic}*", or send at most 64,000 bytes of text.`,
  );
}
