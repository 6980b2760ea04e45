import { BusError } from "../../base/error.ts";
import { pause } from "../../base/time.ts";
import { type Outgoing, outgoingById } from "../../store/outbox.ts";
import { reside } from "../capture/resident.ts";
import type { Mailbox } from "../mailbox.ts";
import { type Progress, type SentState, stateOf } from "./progress.ts";
import { DEFAULT_WAIT, failureOf, type Sent } from "./publish.ts";

export interface Waiting {
  /** The sent message that this is about. If it fails, that ends the wait. */
  id: string;
  deadline: number;
  signal?: AbortSignal;
  isDone(): boolean | Promise<boolean>;
}

/** Stays on the bus, capturing if nobody else does, until `isDone` or the deadline. Gives whether it was done. */
export async function awaitOutcome(mailbox: Mailbox, { id, deadline, signal, isDone }: Waiting): Promise<boolean> {
  const ended = new AbortController();
  const stop = signal ? AbortSignal.any([signal, ended.signal]) : ended.signal;
  pause(deadline - Date.now(), stop).then(() => ended.abort(false));
  const look = async (): Promise<void> => {
    const message = outgoingById(mailbox.store, id);
    if (await isDone()) ended.abort(true);
    else if (message?.state === "failed") ended.abort(failureOf(mailbox, message));
  };
  const task = { look: () => look().catch((error) => ended.abort(error)) };
  // The message has been accepted, so trouble with the server is waited out and never looks like a failed send.
  await reside({
    role: "ask",
    signal: stop,
    selection: { session: mailbox.session },
    isPatient: true,
    start: () => task,
  });
  if (signal?.aborted)
    throw new BusError("other", `Stopped waiting. The message ${id} is not taken back.`, "Do not send it again.");
  if (typeof stop.reason === "boolean") return stop.reason;
  throw stop.reason;
}

export async function awaitReceipt(mailbox: Mailbox, id: string, wanted: Progress, time = DEFAULT_WAIT): Promise<Sent> {
  const state = (): SentState => stateOf(mailbox.bus, outgoingById(mailbox.store, id) as Outgoing);
  const isDone = (): boolean => state() === wanted || state() === "read";
  if (await awaitOutcome(mailbox, { id, deadline: Date.now() + time, isDone })) return { id, state: state() };
  const next = `It is published, so do not send it again. \`ntfy-bus sent ${id}\` shows later receipts, and \`ntfy-bus status\` any trouble with them.`;
  return { id, state: state(), error: new BusError("timeout", `No "${wanted}" receipt came in time.`, next) };
}
