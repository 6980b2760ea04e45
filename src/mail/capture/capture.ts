import { type BusError, explain, toBusError } from "../../base/error.ts";
import { backoff, MINUTE, SECOND } from "../../base/time.ts";
import { type Link, setLink, takeCapture } from "../../store/buses.ts";
import { REQUEST_PATIENCE } from "../../transport/ntfy.ts";
import type { Transport } from "../../transport/transport.ts";
import { connect } from "../connection.ts";
import { resendLostMail } from "../control/resend.ts";
import { hasUnreportedHoles } from "../ingest/sequence.ts";
import type { Mailbox } from "../mailbox.ts";
import { THROTTLE_WAIT } from "../pacer.ts";
import { Chores } from "./chores.ts";
import { captureHealth } from "./health.ts";
import { CONFIRM_AFTER, pollBus } from "./poll.ts";
import { LiveStream, type StreamState } from "./stream.ts";

export interface CaptureListener {
  onNews(): void;
  onError(error: BusError): void;
}

/** Polls after each connect. The second closes the gap between replay and stream; the third moves the cursor. */
const POLLS_AFTER_OPEN = [0, 2 * SECOND, CONFIRM_AFTER + 3 * SECOND];
const POLL_INTERVAL = { withStream: 5 * MINUTE, withoutStream: 10 * SECOND };
/** A rival that may have better luck with the server takes over after this. */
const DOWN_TOO_LONG = 30 * SECOND;

/** Takes the role if nobody has it, or if its holder is dead, suspended or cut off. */
export function claimCapture({ bus, store }: Mailbox, slot: number): boolean {
  const { row, holder, isHealthy } = captureHealth(bus);
  if (holder && (isHealthy || Date.now() - (row.link_since ?? 0) < DOWN_TOO_LONG)) return false;
  return takeCapture(store, row, slot);
}

/** The one process of a host that listens to a bus. */
export class Capture {
  private readonly stopped = new AbortController();
  private readonly transport: Transport;
  private readonly stream: LiveStream;
  private readonly chores: Chores;
  /** When polls are due, earliest first. The first covers a stream that never opens. */
  private polls = [Date.now() + SECOND];
  private polling: AbortController | undefined;
  private lastPoll: { at: number; error?: BusError } | undefined;
  private pollTimer: Timer | undefined;
  private failures = 0;

  constructor(
    private readonly mailbox: Mailbox,
    private readonly slot: number,
    private readonly listener: CaptureListener,
  ) {
    const { bus, identity } = mailbox;
    this.transport = connect(bus, identity.bus.authEnv, "automatic");
    this.chores = new Chores(bus, this.transport, "automatic");
    this.stream = new LiveStream(bus, this.transport, {
      onState: (state) => this.follow(state),
      onNews: listener.onNews,
    });
    queueMicrotask(() => this.stream.run(this.stopped.signal).catch((error) => this.report(error)));
  }

  /** Called every two seconds, and whenever the store has changed. */
  tick(): void {
    this.stream.checkForSilence();
    const isPollDue = (this.polls[0] ?? 0) <= Date.now() || this.isHoleWaiting();
    if (isPollDue && !this.polling) this.poll().catch((error) => this.report(error));
    clearTimeout(this.pollTimer);
    if (!this.polling) this.pollTimer = setTimeout(this.listener.onNews, (this.polls[0] ?? 0) - Date.now() + 1);
    if (this.lastPoll && !this.lastPoll.error?.isFinal)
      this.chores.start(this.stopped.signal, (error) => this.report(error));
  }

  /** After the machine has slept, its connections are dead and do not know it. */
  wakeUp(): void {
    this.polling?.abort();
    this.stream.reconnect("The machine was asleep.");
  }

  stop(): void {
    this.stopped.abort();
    clearTimeout(this.pollTimer);
    this.polling?.abort();
  }

  private follow(state: StreamState): void {
    if (state.kind === "connecting") return;
    // A stream that has dropped is followed by a poll, which tells a lost server from a lost connection.
    const isFirstDrop = state.kind === "closed" && !this.lastPoll?.error && state.error.code !== "throttled";
    if (state.kind === "open") this.polls = POLLS_AFTER_OPEN.map((delay) => Date.now() + delay);
    else if (isFirstDrop) this.polls = [Math.min(this.polls[0] ?? 0, Date.now() + SECOND / 2)];
    if (state.kind === "open" || state.error.isFinal) this.polls[0] = Date.now();
    this.guard(() => this.tick());
  }

  private async poll(): Promise<void> {
    const startedAt = Date.now();
    const attempt = new AbortController();
    this.polling = attempt;
    this.polls = this.polls.filter((at) => at > startedAt);
    const options = { patience: REQUEST_PATIENCE, withControl: true, signal: attempt.signal, isBesideStream: true };
    const error = await pollBus(this.mailbox.bus, this.transport, options).then(() => undefined, toBusError);
    if (!error)
      resendLostMail(this.mailbox.bus, this.transport, options).then(this.listener.onNews, (error) =>
        this.report(error),
      );
    this.polling = undefined;
    if (this.stopped.signal.aborted) return;

    this.lastPoll = { at: Date.now(), error };
    this.failures = error ? this.failures + 1 : 0;
    const isLive = this.stream.state.kind === "open";
    let wait = isLive ? POLL_INTERVAL.withStream : POLL_INTERVAL.withoutStream;
    if (error) wait = backoff(this.failures) + (error.code === "unreachable" ? 0 : THROTTLE_WAIT);
    if (error?.code === "parked" || error?.code === "denied") wait = MINUTE;
    if (error || !isLive || this.polls.length === 0)
      this.polls = [Date.now() + wait, ...this.polls].sort((a, b) => a - b);
    // A throttled poll does not stop an open stream from bringing mail.
    const isDown = error && !(isLive && error.code === "throttled");
    this.publishLink(isDown ? "down" : isLive ? "live" : "polling", error);
    if (error) this.report(error);
    this.listener.onNews();
  }

  private isHoleWaiting(): boolean {
    const { lastPoll } = this;
    return (
      !!lastPoll && !lastPoll.error && Date.now() - lastPoll.at > 2 * SECOND && hasUnreportedHoles(this.mailbox.bus)
    );
  }

  private publishLink(link: Link, pollError?: BusError): void {
    const { state } = this.stream;
    const error = pollError ?? (state.kind === "closed" ? state.error : undefined);
    setLink(this.mailbox.store, this.mailbox.bus.id, this.slot, link, error ? explain(error) : null);
  }

  private guard(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.report(error);
    }
  }

  private report(error: unknown): void {
    if (!this.stopped.signal.aborted) this.listener.onError(toBusError(error));
  }
}
