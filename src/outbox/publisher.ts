import { BusError, explain, hasCode, toBusError } from "../base/error.ts";
import type { Initiative } from "../identity/connection.ts";
import { connect } from "../identity/connection.ts";
import { nextTurn } from "../identity/pacer.ts";
import { publishSigned, signingKey } from "../identity/signing.ts";
import type { Bus } from "../identity/world.ts";
import { MAX_BODY_BYTES, PACKET_BYTES } from "../protocol/body.ts";
import { contentDigest, referenceTo } from "../protocol/control.ts";
import type { Part } from "../protocol/encode.ts";
import { encodeMessage } from "../protocol/encode.ts";
import { bulkTopic, controlTopic } from "../protocol/packet.ts";
import type { Tags } from "../protocol/tags.ts";
import { parseTitle } from "../protocol/title.ts";
import type { Member } from "../store/members.ts";
import { memberState, updateMember } from "../store/members.ts";
import type { Outgoing } from "../store/outbox.ts";
import { nextToPublish, outgoingBody, outgoingById } from "../store/outbox.ts";
import { ingestEcho } from "../sync/ingest.ts";
import type { Transport } from "../transport/transport.ts";
import { applyToOutgoing } from "./lifecycle.ts";
import { namedIn } from "./progress.ts";
import { lockQueue } from "./queue-lock.ts";

export interface PublishOptions {
  /** Stops the run. A request that has begun is cut off only by `requestSignal`. */
  signal: AbortSignal;
  requestSignal?: AbortSignal;
  /** Stop once this message has left the queue. */
  upTo?: string;
  onPart?(): void;
}

/** Why a run stopped with mail still queued, and when it is worth going on. */
export interface Pause {
  wait: number;
  reason: string;
}

const LOCK_RETRY = 10;

/** Publishes one identity's queue, in order and one request at a time. */
export class Publisher {
  private readonly transport: Transport;
  private encoded: { id: string; parts: Part[] } | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly member: Member,
    initiative: Initiative,
  ) {
    this.transport = connect(bus, initiative, member);
  }

  /** Throws what kept a message from being published, unless that failed the message for good. */
  async run({ signal, requestSignal, upTo, onPart }: PublishOptions): Promise<Pause | undefined> {
    const { bus, member } = this;
    const { store } = bus;
    const lock = lockQueue(store, member.id);
    if (!lock)
      return {
        wait: LOCK_RETRY,
        reason: nextToPublish(store, member.id)?.error ?? "Another process is working through the queue.",
      };
    try {
      for (let hasProgress = false; !signal.aborted && lock.isHeld(); hasProgress = true) {
        const message = nextToPublish(store, member.id);
        if (!message || (upTo && outgoingById(store, upTo)?.state !== "queued")) break;
        const turn = nextTurn(bus);
        if (turn.wait > 0) return turn;
        const error = await this.publishPart(message, requestSignal).catch((caught) =>
          this.recordFailure(message, toBusError(caught)),
        );
        // After progress the backoff starts afresh.
        if (error && hasProgress && error.code === "unreachable") return { wait: 0, reason: explain(error) };
        if (error) throw error;
        onPart?.();
      }
      return undefined;
    } finally {
      lock.release();
    }
  }

  private async publishPart(queued: Outgoing, signal?: AbortSignal): Promise<undefined> {
    const { bus } = this;
    const { store } = bus;
    const { name } = this.member.profile;
    const parts = this.partsOf(queued);
    const index = queued.parts_sent;
    const part = parts[index] as Part;
    const { publicKey } = await signingKey(bus, name);
    const content = contentDigest(parseTitle(queued.title), (parts.at(-1) as Part).tags);
    const attempt = {
      type: "attempted",
      parts: parts.length,
      reference: referenceTo(publicKey, queued.id, content),
    } as const;
    const message = store.write(() => {
      const needsNumber = !part.isBulk && outgoingById(store, queued.id)?.seq === null;
      return applyToOutgoing(store, queued.id, { ...attempt, number: needsNumber ? this.nextNumber() : undefined });
    });
    // A resend goes where phones do not listen.
    const topic = part.isBulk
      ? bulkTopic(bus.topic)
      : message.state === "resending"
        ? controlTopic(bus.topic)
        : bus.topic;
    const stamp = { sentAt: message.created_at, ...(!part.isBulk && tagsOf(message)) };
    const echo = await publishSigned(bus, this.transport, { part, topic, name, stamp, signal }).catch((error) =>
      Promise.reject(part.isBulk ? explainBulkDenial(bus, error) : error),
    );
    store.write(() => {
      if (!part.isBulk) ingestEcho(bus, echo);
      const needsReceipt = !bus.isLocal && namedIn(message).length > 0;
      applyToOutgoing(store, message.id, {
        type: "published",
        index,
        echo: part.isBulk ? undefined : echo,
        needsReceipt,
      });
      const counter = memberState(store, this.member.id);
      const isNewest =
        index + 1 === parts.length && counter.stream === message.stream && (message.seq ?? 0) > counter.published_seq;
      if (isNewest) updateMember(store, this.member.id, { published_seq: message.seq ?? 0 });
    });
  }

  /** Numbers are never used twice. Those that were given up are declared, so that no receiver takes them for a loss. */
  private nextNumber(): Pick<Outgoing, "stream" | "seq" | "skipped"> {
    const { stream, seq, published_seq } = memberState(this.bus.store, this.member.id);
    updateMember(this.bus.store, this.member.id, { seq: seq + 1 });
    return { stream, seq: seq + 1, skipped: seq - published_seq };
  }

  /** Gives the error if it also stops the messages behind this one. */
  private recordFailure({ id }: Outgoing, error: BusError): BusError | undefined {
    const text = explain(error);
    applyToOutgoing(
      this.bus.store,
      id,
      error.isFinal ? { type: "refused", error: text, code: error.code } : { type: "delayed", error: text },
    );
    // With refused credentials, what follows would only add failed logins.
    return error.isFinal && error.code !== "unauthorized" ? undefined : error;
  }

  private partsOf(message: Outgoing): Part[] {
    const encode = (): Part[] =>
      encodeMessage(
        { ...message, body: outgoingBody(this.bus.store, message.id) as Uint8Array },
        packetBytesOf(this.bus),
      );
    if (!message.is_bulk) return encode();
    if (this.encoded?.id !== message.id) this.encoded = { id: message.id, parts: encode() };
    return this.encoded.parts;
  }
}

/** The most text that one packet carries. */
export function packetBytesOf({ isLocal }: Bus): number {
  return isLocal ? MAX_BODY_BYTES : PACKET_BYTES;
}

function tagsOf({ stream, seq, skipped, reply_to, is_question, hops }: Outgoing): Partial<Tags> {
  return {
    stream: stream ?? undefined,
    seq: seq ?? undefined,
    skipped: skipped ?? undefined,
    replyTo: reply_to ?? undefined,
    asks: is_question,
    hops,
  };
}

function explainBulkDenial({ endpoint, topic }: Bus, error: unknown): unknown {
  if (!hasCode(error, "denied")) return error;
  const problem = `A body this large travels on the topic ${bulkTopic(topic)}, which ${endpoint} denies.`;
  return new BusError(
    "denied",
    problem,
    `Have the operator grant access to "${topic}*", or send at most 64,000 bytes of text.`,
  );
}
