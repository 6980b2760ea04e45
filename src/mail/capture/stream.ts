import { BusError, type ErrorCode, toBusError } from "../../base/error.ts";
import { backoff, MINUTE, pause, SECOND } from "../../base/time.ts";
import { controlTopic, type Packet } from "../../protocol/packet.ts";
import { getRecord, noteServer } from "../../store/state.ts";
import type { Transport } from "../../transport/transport.ts";
import { ingest } from "../ingest/ingest.ts";
import { hasJumpedAhead } from "../ingest/sequence.ts";
import type { Bus } from "../mailbox.ts";
import { THROTTLE_WAIT, yieldToReaders } from "../pacer.ts";
import { mayUseControl } from "./poll.ts";

export type StreamState =
  | { kind: "connecting"; since: number }
  | { kind: "open"; since: number; keepaliveAt: number; heardAt: number }
  | { kind: "closed"; error: BusError };

export interface StreamListener {
  onState(state: StreamState): void;
  onNews(): void;
}

const OPEN_DEADLINE = 10 * SECOND;
const USUAL_KEEPALIVE = 45 * SECOND;
/** How long a message waits for the one that it overtook. */
const REORDER_WAIT = 250;
/** A stream that lasted this long starts the backoff afresh. */
const STABLE_AFTER = 2 * SECOND;
const LONG_WAITS: Partial<Record<ErrorCode, number>> = {
  throttled: THROTTLE_WAIT,
  parked: MINUTE,
  denied: MINUTE,
  refused: MINUTE / 4,
};

/** The live connection. It gives speed only: polls are what make sure that nothing is lost. */
export class LiveStream {
  state: StreamState = { kind: "connecting", since: Date.now() };
  private attempt = new AbortController();
  private overtakers: Packet[] = [];
  private reorderTimer: Timer | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly transport: Transport,
    private readonly listener: StreamListener,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => this.attempt.abort());
    for (let failures = 0; !signal.aborted; failures++) {
      const error = await this.listen();
      if (signal.aborted) break;
      if (this.state.kind === "open" && Date.now() - this.state.since > STABLE_AFTER) failures = 0;
      this.enter({ kind: "closed", error });
      this.attempt = new AbortController();
      await pause((LONG_WAITS[error.code] ?? 0) + backoff(failures), this.attempt.signal);
    }
    clearTimeout(this.reorderTimer);
  }

  /** Drops the connection, or cuts short the wait for the next. */
  reconnect(why: string): void {
    this.attempt.abort(new BusError("unreachable", why, "It is being opened again."));
  }

  /** The watchdog. A connection can die without a word, and a buffering proxy never lets it start. */
  checkForSilence(): void {
    const { state } = this;
    if (state.kind === "connecting" && Date.now() - state.since > OPEN_DEADLINE) {
      this.reconnect("The stream did not open. A proxy may be buffering it.");
    }
    if (state.kind !== "open" || Date.now() - state.heardAt < 5 * SECOND) return;
    const keepalive = getRecord(this.bus.store, "server", this.bus.id)?.keepalive ?? USUAL_KEEPALIVE;
    if (Date.now() - state.heardAt > keepalive * 1.2 + 4 * SECOND) this.reconnect("The stream went silent.");
  }

  private async listen(): Promise<BusError> {
    const { bus } = this;
    this.attempt = new AbortController();
    const { signal } = this.attempt;
    const open = (topics: string[]): Promise<void> =>
      this.transport.stream(
        topics,
        {
          onOpen: () => this.enter({ kind: "open", since: Date.now(), keepaliveAt: Date.now(), heardAt: Date.now() }),
          onKeepalive: () => this.noteKeepalive(),
          onPackets: (packets) => this.take(packets),
        },
        signal,
      );
    try {
      this.enter({ kind: "connecting", since: Date.now() });
      // One denied topic refuses the whole stream.
      await open(mayUseControl(bus) ? [bus.topic, controlTopic(bus.topic)] : [bus.topic]).catch((error) =>
        toBusError(error).code === "denied" ? open([bus.topic]) : Promise.reject(error),
      );
      return toBusError(signal.reason);
    } catch (caught) {
      const error = toBusError(signal.aborted ? signal.reason : caught);
      if (error.code === "throttled") yieldToReaders(bus, error);
      return error;
    }
  }

  private async take(packets: Packet[]): Promise<void> {
    if (this.state.kind === "open") this.state.heardAt = Date.now();
    this.overtakers.push(...packets);
    if (!hasJumpedAhead(this.bus, this.overtakers)) return this.flush();
    // Held in memory only, which is safe: the next poll would bring them again.
    this.reorderTimer ??= setTimeout(() => this.flush().catch((error) => this.attempt.abort(error)), REORDER_WAIT);
  }

  private async flush(): Promise<void> {
    clearTimeout(this.reorderTimer);
    this.reorderTimer = undefined;
    if ((await ingest(this.bus, this.overtakers.splice(0))) === 0) return;
    this.listener.onNews();
    // This process may be the one to wake, and goes first.
    await new Promise(setImmediate);
    await this.bus.store.ringBell();
  }

  private noteKeepalive(): void {
    if (this.state.kind !== "open") return;
    const now = Date.now();
    const keepalive = Math.round((now - this.state.keepaliveAt) / SECOND) * SECOND;
    // ntfy allows no less than 5 s. A shorter gap is two keepalives that were held up together.
    if (keepalive >= 5 * SECOND) noteServer(this.bus.store, this.bus.id, { keepalive, heardAt: now });
    Object.assign(this.state, { keepaliveAt: now, heardAt: now });
  }

  private enter(state: StreamState): void {
    this.state = state;
    this.listener.onState(state);
  }
}
