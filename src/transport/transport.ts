import { SECOND } from "../base/time.ts";
import type { Draft, Packet } from "../protocol/packet.ts";

/**
 * Takes each batch before the next is read. `serverNow` is the answer's Date header, in milliseconds. A proxy may set
 * that by a clock of its own, so it is only a hint, and never decides whether mail is delivered.
 */
export type Sink = (packets: Packet[], serverNow: number | undefined) => Promise<void> | void;

export interface PollRequest {
  topic: string;
  /** A packet id, a time in Unix seconds, or `all`. */
  since: string;
  /** ntfy's exact-match filters. */
  filter?: { id: string } | { tags: string };
  /** Also list messages that the server has not published yet. */
  withScheduled?: boolean;
  /** How long the server may stay silent. */
  timeout: number;
  signal?: AbortSignal;
}

export interface StreamHandlers {
  onOpen(): void;
  onKeepalive(): void;
  onPackets(packets: Packet[]): Promise<void> | void;
}

export interface Server {
  endpoint: string;
  /** Gives the Authorization header. It is asked before each request, and may throw to stop it. */
  authorize(): Promise<string | undefined>;
}

export const REQUEST_TIMEOUT = 10 * SECOND;

/** Failures are `BusError`s whose code says whether to try again. */
export interface Transport {
  /** Resolves with the stored packet, and only if that matches the draft. */
  publish(draft: Draft, signal?: AbortSignal): Promise<Packet>;
  /** Resolves only if the whole answer arrived. `isTruncated`: the server left out the oldest messages. */
  poll(request: PollRequest, sink: Sink): Promise<{ isTruncated: boolean }>;
  /** Live packets. Runs until it fails or the signal aborts. */
  stream(topics: string[], handlers: StreamHandlers, signal: AbortSignal): Promise<void>;
  /** An attachment's bytes. */
  download(url: string, signal?: AbortSignal): Promise<Uint8Array>;
}
