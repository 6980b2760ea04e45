import type { Draft, Packet } from "../protocol/packet.ts";

/** Takes each batch before the next is read. `serverNow` is the server's clock, in milliseconds. */
export type Sink = (packets: Packet[], serverNow: number) => Promise<void> | void;

export interface PollRequest {
  topic: string;
  /** A packet id, or `all`. */
  since: string;
  /** ntfy's exact-match filters. */
  filter?: { id: string } | { tags: string };
  /** How long the server may stay silent. */
  patience: number;
  signal?: AbortSignal;
}

export interface StreamHandlers {
  onOpen(): void;
  onKeepalive(): void;
  onPackets: Sink;
}

/** Failures are `BusError`s whose code says whether to try again. */
export interface Transport {
  /** False for the local bus, where a published packet exists only in its echo. */
  isRemote: boolean;
  /** The most text that one packet carries. */
  packetBytes: number;
  /** Resolves with the stored packet, and only if that matches the draft. */
  publish(draft: Draft, signal?: AbortSignal): Promise<Packet>;
  /** Resolves only if the whole replay arrived. */
  poll(request: PollRequest, sink: Sink): Promise<{ isTruncated: boolean }>;
  /** Live packets. Runs until it fails or the signal aborts. */
  stream(topics: string[], handlers: StreamHandlers, signal: AbortSignal): Promise<void>;
  /** An attachment's bytes. */
  download(url: string): Promise<Uint8Array>;
}
