import { BusError, type ErrorCode, explain } from "../../base/error.ts";
import { pause, SECOND } from "../../base/time.ts";
import { type Outgoing, outgoingById } from "../../store/outbox.ts";
import { failureKey, withdrawWarnings } from "../../store/warnings.ts";
import { captureHealth } from "../capture/health.ts";
import type { Mailbox } from "../mailbox.ts";
import type { Drain, Stall } from "./drain.ts";
import type { SentState } from "./progress.ts";

export interface PublishOptions {
  /** How long to go on without progress. */
  patience?: number;
  signal?: AbortSignal;
  /** This process has sent before, so it is as quick as the capture would be. */
  isWarm?: boolean;
  onProgress?(sent: number, total: number): void;
}

export interface Sent {
  id: string;
  state: SentState;
  /** Why it is not published, and what to do. */
  error?: BusError;
}

const DEFAULT_PATIENCE = 10 * SECOND;
/** For an answer or a receipt. */
export const DEFAULT_WAIT = 100 * SECOND;
/** Even the shortest timeout leaves time for one attempt. */
const SHORTEST_ATTEMPT = SECOND;
/** How long a capture has to make progress before we try ourselves. */
const CAPTURE_HEAD_START = 300;

/**
 * Sees a queued message published. A healthy capture goes first: it has an open connection, and it gets through from
 * inside a sandbox where we would not. Otherwise this process drains the queue up to the message.
 */
export async function publish(mailbox: Mailbox, id: string, options: PublishOptions = {}): Promise<Sent> {
  const { store, bus } = mailbox;
  const { patience = DEFAULT_PATIENCE, onProgress } = options;
  const headStart = !options.isWarm && captureHealth(bus).isHealthy ? CAPTURE_HEAD_START : 0;
  if (headStart > 0) await store.ringBell();
  // The disk works while we wait for the server or the capture. Otherwise it comes last, after the wake.
  const sync = (): Promise<unknown> => store.sync().catch((error) => error);
  const syncing = headStart > 0 || options.isWarm ? sync() : undefined;
  const giveUp = new AbortController();
  const timer = setTimeout(() => giveUp.abort(), Math.min(Math.max(patience, SHORTEST_ATTEMPT), 2 ** 31 - 1));
  const signal = options.signal ? AbortSignal.any([options.signal, giveUp.signal]) : giveUp.signal;
  let progress = { at: Date.now(), pages: 0 };
  const look = (): Outgoing => {
    const message = outgoingById(store, id) as Outgoing;
    if (message.pages_sent <= progress.pages) return message;
    progress = { at: Date.now(), pages: message.pages_sent };
    timer.refresh();
    onProgress?.(progress.pages, message.pages ?? progress.pages);
    return message;
  };

  let drain: Drain | undefined;
  let stall: Stall | undefined;
  let reason = "";
  try {
    while (look().state === "queued" && !signal.aborted) {
      const now = Date.now();
      const deadline = progress.at + patience;
      if (stall && (now >= deadline || (stall.retryAt > deadline && !captureHealth(bus).isHealthy))) break;
      if (now < Math.max(progress.at + headStart, stall?.retryAt ?? 0)) {
        await pause(stall || progress.pages > 0 ? 5 : 1, signal);
        continue;
      }
      drain ??= new (await import("./drain.ts")).Drain(bus, mailbox.member, "asked");
      stall = await drain.run({ signal, upTo: id, onPage: look }).catch(asStall);
      reason = stall?.reason || reason;
    }
  } finally {
    clearTimeout(timer);
  }
  const diskError = await (syncing ?? sync());
  const message = outgoingById(store, id) as Outgoing;
  // A server has its own copy. Without one, nothing may be promised.
  if (diskError && (bus.isLocal || message.state === "queued")) throw diskError;
  return outcome(mailbox, message, reason);
}

/** The message is in the outbox by now, so no failure may look like one that calls for sending it again. */
function asStall(error: unknown): Stall {
  return { retryAt: Number.POSITIVE_INFINITY, reason: explain(error) };
}

/** The sender hears of it now, so the warning that was left for it goes. */
export function failureOf({ store }: Mailbox, { id, error, error_code }: Outgoing): BusError {
  withdrawWarnings(store, failureKey(id));
  const next = `The message is kept as failed. To send it again: ntfy-bus sent --retry ${id}`;
  return new BusError((error_code ?? "refused") as ErrorCode, error ?? "", next);
}

function outcome(mailbox: Mailbox, message: Outgoing, reason: string): Sent {
  const { id, state } = message;
  if (state === "failed") return { id, state, error: failureOf(mailbox, message) };
  if (state !== "queued") return { id, state: "published" };
  const who = captureHealth(mailbox.bus).holder
    ? "The running capture will send it."
    : "No capture is running, so the next command must send it: ntfy-bus capture --once";
  const problem = `Not published yet. ${reason}`.trim();
  return { id, state, error: new BusError("queued", problem, `It is in the outbox: do not send it again. ${who}`) };
}
