import type { ErrorCode } from "../base/error.ts";
import { BusError, explain, toBusError } from "../base/error.ts";
import { retryDelay } from "../base/retry.ts";
import { SECOND } from "../base/time.ts";
import { leadershipOf } from "../identity/leader.ts";
import type { Bus, Mailbox } from "../identity/world.ts";
import type { Outgoing } from "../store/outbox.ts";
import { outgoingById } from "../store/outbox.ts";
import { forgetFailure, hasFailed } from "./lifecycle.ts";
import type { SentState } from "./progress.ts";
import type { Pause } from "./publisher.ts";
import { Publisher } from "./publisher.ts";

export interface SendingOptions {
  /** How long to go on without progress. */
  timeout?: number;
  signal?: AbortSignal;
  /** This process has sent before, so it is as quick as the leader would be. */
  isWarm?: boolean;
  onProgress?(sent: number, total: number): void;
}

export interface Sent {
  id: string;
  state: SentState;
  /** Why it has not come as far as was asked, and what to do. */
  error?: BusError;
}

const DEFAULT_TIMEOUT = 10 * SECOND;
/** Even the shortest timeout leaves time for one attempt. */
const SHORTEST_ATTEMPT = SECOND;
/** How long the leader has to make progress before we try ourselves. */
const HEAD_START = 300;

/**
 * Stays until a queued message is published. A healthy leader goes first: it has an open connection, and it gets
 * through from inside a sandbox where we would not. Otherwise this process publishes the queue up to the message.
 */
export async function seePublished(mailbox: Mailbox, id: string, options: SendingOptions = {}): Promise<Sent> {
  const { world, store, bus } = mailbox;
  const { clock } = store;
  const { timeout = DEFAULT_TIMEOUT, onProgress } = options;
  const headStart = !options.isWarm && leadershipOf(bus).isHealthy ? HEAD_START : 0;
  if (headStart > 0) store.announce();
  // The disk works while we wait for the server or the leader. Otherwise it comes last, after the wake.
  const sync = (): Promise<unknown> => store.sync().catch((error) => error);
  const syncing = headStart > 0 || options.isWarm ? sync() : undefined;

  const timedOut = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, timedOut.signal]) : timedOut.signal;
  const startTimer = (): (() => void) => clock.after(Math.max(timeout, SHORTEST_ATTEMPT), () => timedOut.abort());
  let cancelTimer = startTimer();
  let progress = { at: clock.monotonic(), parts: 0 };
  const look = (): Outgoing => {
    const message = outgoingById(store, id) as Outgoing;
    if (message.parts_sent <= progress.parts) return message;
    progress = { at: clock.monotonic(), parts: message.parts_sent };
    cancelTimer();
    cancelTimer = startTimer();
    onProgress?.(progress.parts, message.parts ?? progress.parts);
    return message;
  };

  let publisher: Publisher | undefined;
  let retryAt: number | undefined;
  let reason = "";
  let failures = 0;
  // The message is in the outbox by now, so no failure may look like one that calls for sending it again.
  const asPause = (error: unknown): Pause => ({
    wait: retryDelay(toBusError(error).code, failures++, world.random()),
    reason: explain(error),
  });
  try {
    while (look().state === "queued" && !signal.aborted) {
      const now = clock.monotonic();
      const deadline = progress.at + timeout;
      if (retryAt !== undefined && (now >= deadline || (retryAt > deadline && !leadershipOf(bus).isHealthy))) break;
      if (now < Math.max(progress.at + headStart, retryAt ?? 0)) {
        await clock.sleep(retryAt === undefined && progress.parts === 0 ? 1 : 5, signal);
        continue;
      }
      publisher ??= new Publisher(bus, mailbox.member, "asked");
      const onPart = (): void => {
        failures = 0;
        look();
      };
      const pause = await publisher.run({ signal, requestSignal: signal, upTo: id, onPart }).catch(asPause);
      retryAt = pause && clock.monotonic() + pause.wait;
      reason = pause?.reason || reason;
    }
  } finally {
    cancelTimer();
  }
  const diskError = await (syncing ?? sync());
  const message = outgoingById(store, id) as Outgoing;
  // A server has its own copy. Without one, nothing may be promised.
  if (diskError && (bus.isLocal || message.state === "queued")) throw diskError;
  if (hasFailed(message)) return { id, state: "failed", error: takeFailure(mailbox, message) };
  return message.state === "queued"
    ? { id, state: "queued", error: stillQueued(bus, reason) }
    : { id, state: "published" };
}

/** The sender hears of it now, so it need not be woken or warned. */
export function takeFailure({ store }: Mailbox, message: Outgoing): BusError {
  forgetFailure(store, message);
  const next = `The message is kept as failed. To send it again: ntfy-bus sent --retry ${message.id}`;
  return new BusError((message.error_code ?? "refused") as ErrorCode, message.error ?? "", next);
}

function stillQueued(bus: Bus, reason: string): BusError {
  const who = leadershipOf(bus).leader
    ? "The running capture will send it."
    : "No capture is running, so the next command must send it: ntfy-bus capture --once";
  return new BusError(
    "queued",
    `Not published yet. ${reason}`.trim(),
    `It is in the outbox: do not send it again. ${who}`,
  );
}
