import type { Clock } from "../base/clock.ts";
import { BusError, toBusError } from "../base/error.ts";
import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import type { Bus } from "../identity/world.ts";
import type { Link } from "../store/buses.ts";
import { streamsWithNewHoles } from "../store/streams.ts";
import type { Transport } from "../transport/transport.ts";
import { CONFIRM_AFTER } from "./cursor.ts";
import type { PollOptions } from "./poll.ts";
import { pollControl, pollMail } from "./poll.ts";
import { listen } from "./stream.ts";

/** Polls after each connect. The second closes the gap between replay and stream; the third moves the cursor. */
const POLLS_AFTER_OPEN = [0, 2 * SECOND, CONFIRM_AFTER + 3 * SECOND];
const POLL_INTERVAL = { withStream: 5 * MINUTE, withoutStream: 10 * SECOND };
/** A hole in a sender's numbers calls for a poll, but not more often than this. */
const HOLE_POLL_INTERVAL = 2 * SECOND;
/** A stream that lasted this long starts the backoff afresh. */
const STABLE_AFTER = 2 * SECOND;

export const MAIL_POLL = "Polling for mail";
export const CONTROL_POLL = "Polling for receipts";

/** What a receiver that holds a stream tells its process. */
export interface LinkListener {
  onLink(link: Link, error: BusError | undefined): void;
  /** The stream has opened, so whatever failed for want of the server is worth trying at once. */
  onConnected(): void;
}

/** When a topic is polled, on the monotonic clock. */
class PollTimes {
  private times: number[];

  constructor(
    private readonly clock: Clock,
    delay: number,
  ) {
    this.times = [clock.monotonic() + delay];
  }

  dueIn(): number {
    return Math.min(...this.times) - this.clock.monotonic();
  }

  add(delays: number[]): void {
    this.times.push(...delays.map((delay) => this.clock.monotonic() + delay));
  }

  reset(delays: number[]): void {
    this.times = [];
    this.add(delays);
  }

  /** A poll that fails leaves its time due. */
  async run(poll: () => Promise<void>, interval: () => number): Promise<void> {
    const startedAt = this.clock.monotonic();
    await poll();
    this.times = this.times.filter((time) => time > startedAt);
    if (this.dueIn() > interval()) this.add([interval()]);
  }
}

/** The jobs that bring packets from the server: the two polls and, with a listener, the stream. */
export class Receiver {
  /** How often the control topic has been read to its end. */
  controlPolls = 0;
  /** Why the last poll for mail failed. It is `pending` before the first. */
  lastPoll: "pending" | "complete" | BusError = "pending";
  readonly jobs: { mail: Job; control: Job; stream: Job };
  private readonly times: { mail: PollTimes; control: PollTimes };
  private isLive = false;
  private streamError: BusError | undefined;
  private polledAt = 0;

  constructor(
    private readonly bus: Bus,
    private readonly transport: Transport,
    timeout: number,
    private readonly listener?: LinkListener,
  ) {
    const { store } = bus;
    // The first poll follows the stream's opening, unless that does not come.
    const delay = listener ? SECOND : 0;
    this.times = { mail: new PollTimes(store.clock, delay), control: new PollTimes(store.clock, delay) };
    const interval = (): number => (this.isLive ? POLL_INTERVAL.withStream : POLL_INTERVAL.withoutStream);
    const options = (signal: AbortSignal): PollOptions => ({ timeout, signal, isBesideStream: listener !== undefined });
    const pollReceipts = async (signal: AbortSignal): Promise<void> => {
      if (!bus.isLocal && (await pollControl(bus, transport, options(signal)))) this.controlPolls++;
    };
    this.jobs = {
      mail: {
        name: MAIL_POLL,
        dueIn: () => Math.min(this.times.mail.dueIn(), this.holePollIn()),
        run: (signal) => this.times.mail.run(() => this.pollMail(options(signal)), interval),
      },
      control: {
        name: CONTROL_POLL,
        dueIn: () => this.times.control.dueIn(),
        run: (signal) => this.times.control.run(() => pollReceipts(signal), interval),
      },
      stream: { name: "Streaming", isQuiet: true, dueIn: () => 0, run: (signal) => this.stream(signal) },
    };
  }

  private holePollIn(): number {
    const { store, id } = this.bus;
    const hasHole = this.lastPoll === "complete" && streamsWithNewHoles(store, id).length > 0;
    return hasHole ? this.polledAt + HOLE_POLL_INTERVAL - store.clock.monotonic() : NEVER;
  }

  private async pollMail(options: PollOptions): Promise<void> {
    try {
      if (!this.bus.isLocal) await pollMail(this.bus, this.transport, options);
      this.lastPoll = "complete";
    } catch (error) {
      this.lastPoll = toBusError(error);
      throw error;
    } finally {
      this.polledAt = this.bus.store.clock.monotonic();
      const error = this.lastPoll instanceof BusError ? this.lastPoll : undefined;
      // A throttled poll does not stop an open stream from bringing mail.
      const isDown = error && !(this.isLive && error.code === "throttled");
      if (!options.signal?.aborted)
        this.listener?.onLink(isDown ? "down" : this.isLive ? "live" : "polling", error ?? this.streamError);
    }
  }

  private async stream(signal: AbortSignal): Promise<undefined> {
    const { clock } = this.bus.store;
    let openedAt = NEVER;
    const onOpen = (): void => {
      openedAt = clock.monotonic();
      this.isLive = true;
      this.streamError = undefined;
      for (const times of Object.values(this.times)) times.reset(POLLS_AFTER_OPEN);
      this.listener?.onConnected();
    };
    const error = await listen(this.bus, this.transport, onOpen, signal).catch(toBusError);
    const wasLive = this.isLive;
    this.isLive = false;
    this.streamError = error;
    // A poll tells a lost server from a lost connection, and takes over from the stream.
    if (wasLive || error.isFinal) for (const times of Object.values(this.times)) times.add([wasLive ? SECOND / 2 : 0]);
    if (error.code !== "unreachable" || clock.monotonic() - openedAt < STABLE_AFTER) throw error;
    return undefined;
  }
}
