import { BusError } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import { speaksFor } from "../identity/roster.ts";
import type { Bus, Mailbox } from "../identity/world.ts";
import { hasFailed } from "../outbox/lifecycle.ts";
import type { SentState } from "../outbox/progress.ts";
import { confirmationsFor, stateOf } from "../outbox/progress.ts";
import type { SendRequest } from "../outbox/queue.ts";
import type { SendingOptions, Sent } from "../outbox/see-published.ts";
import { takeFailure } from "../outbox/see-published.ts";
import { shownName } from "../output/quote.ts";
import { BROADCAST, nameKey } from "../protocol/names.ts";
import { makeRoute } from "../protocol/title.ts";
import { runLoop } from "../runtime/run-loop.ts";
import { answersTo } from "../store/messages.ts";
import type { Outgoing } from "../store/outbox.ts";
import { outgoingById, setAskWaiting } from "../store/outbox.ts";
import type { Progress } from "../store/receipts.ts";
import { rosterRow } from "../store/roster.ts";

/** For an answer or a receipt. */
const DEFAULT_WAIT = 100 * SECOND;

type Warn = (text: string) => void;

/** Sends a question, and hands each name's first answer, by number, to `onAnswer` as it comes. Throws if anyone stays silent. */
export async function askAndWait(
  mailbox: Mailbox,
  question: SendRequest,
  { timeout = DEFAULT_WAIT, ...options }: SendingOptions,
  send: (request: SendRequest, options: SendingOptions) => Promise<Sent>,
  onAnswer: (n: number) => Promise<void>,
  warn: Warn,
): Promise<void> {
  const { store, bus, member, identity } = mailbox;
  const deadline = store.clock.monotonic() + timeout;
  const { to } = makeRoute(identity.name, question.to, question.subject);
  const sendInTime = (signal: AbortSignal): Promise<Sent> =>
    send({ ...question, waitsFor: timeout }, { ...options, timeout, signal });
  const { id, state, error } = await store.clock.within(Math.max(timeout, SECOND), sendInTime, options.signal);

  let silent = to.filter((name) => name !== BROADCAST);
  const isToAll = silent.length < to.length;
  const answered = new Set<string>();
  const standIns: string[] = [];
  const isDone = async (): Promise<boolean> => {
    for (const { n, sender_key } of answersTo(store, member.id, id)) {
      const names = speaksFor(bus, sender_key);
      const stillSilent = silent.filter((name) => !names.includes(nameKey(name)));
      if (answered.has(sender_key) || (stillSilent.length === silent.length && !isToAll)) continue;
      for (const name of silent.filter((name) => !stillSilent.includes(name) && nameKey(name) !== sender_key))
        standIns.push(standInWarning(bus, sender_key, "answered", name));
      await onAnswer(n);
      answered.add(sender_key);
      silent = stillSilent;
    }
    return silent.length === 0 && !isToAll;
  };
  try {
    if (state === "failed") throw error;
    await waitUntil(mailbox, { id, deadline, signal: options.signal, isDone });
  } finally {
    setAskWaiting(store, id, undefined);
  }
  if (silent.length === 0 && answered.size > 0) return standIns.forEach(warn);
  if (error && outgoingById(store, id)?.state === "queued") throw error;
  const next = `Do not ask again: the question was sent as ${id}, and a late answer comes as ordinary mail.`;
  throw new BusError("timeout", `No answer came in time from ${silent.join(", ") || "anyone"}.`, next);
}

export async function awaitReceipt(
  mailbox: Mailbox,
  id: string,
  wanted: Progress,
  warn: Warn,
  timeout = DEFAULT_WAIT,
): Promise<Sent> {
  const { store, bus } = mailbox;
  // It may be pruned while we wait, if the clock is set forward.
  const state = (): SentState => {
    const message = outgoingById(store, id);
    return message ? stateOf(bus, message) : "published";
  };
  const isDone = async (): Promise<boolean> => [wanted, "read"].includes(state());
  if (await waitUntil(mailbox, { id, deadline: store.clock.monotonic() + timeout, isDone })) {
    for (const { name, sender } of confirmationsFor(bus, outgoingById(store, id) as Outgoing))
      if (name !== sender) warn(standInWarning(bus, sender, "confirmed it", name));
    return { id, state: state() };
  }
  const next = `It is published, so do not send it again. \`ntfy-bus sent ${id}\` shows later receipts, and \`ntfy-bus status\` any trouble with them.`;
  return { id, state: state(), error: new BusError("timeout", `No "${wanted}" receipt came in time.`, next) };
}

/** A name that we have no key for may yet be an identity's, of which this host has never heard. */
function standInWarning({ store, id }: Bus, sender: string, deed: string, name: string): string {
  return `${shownName(rosterRow(store, id, sender)?.name ?? sender)} ${deed} for ${name}, which counts as a group, since no key has been seen for that name.`;
}

interface Waiting {
  /** The sent message that this is about. If it fails, that ends the wait. */
  id: string;
  /** On the monotonic clock. */
  deadline: number;
  signal?: AbortSignal;
  isDone(): Promise<boolean>;
}

/** Stays on the bus, leading if nobody else does, until `isDone` or the deadline. Gives whether it was done. */
async function waitUntil(mailbox: Mailbox, { id, deadline, signal, isDone }: Waiting): Promise<boolean> {
  const { world, store, session } = mailbox;
  const ended = new AbortController();
  const stop = signal ? AbortSignal.any([signal, ended.signal]) : ended.signal;
  world.clock.sleep(deadline - world.clock.monotonic(), stop).then(() => ended.abort(false));
  const look = async (): Promise<void> => {
    const message = outgoingById(store, id);
    if (await isDone()) ended.abort(true);
    else if (message && hasFailed(message)) ended.abort(takeFailure(mailbox, message));
  };
  const task = { onChange: () => look().catch((error) => ended.abort(error)) };
  // The message has been accepted, so trouble with the server is waited out and never looks like a failed send.
  await runLoop(world, { role: "ask", signal: stop, selection: { session }, waitsOutErrors: true, start: () => task });
  if (signal?.aborted)
    throw new BusError("other", `Stopped waiting. The message ${id} is not taken back.`, "Do not send it again.");
  if (typeof stop.reason === "boolean") return stop.reason;
  throw stop.reason;
}
