import { BusError } from "../../base/error.ts";
import { SECOND } from "../../base/time.ts";
import { BROADCAST, nameKey } from "../../protocol/names.ts";
import { makeRoute } from "../../protocol/title.ts";
import { outgoingById, updateOutgoing } from "../../store/outbox.ts";
import { answersTo } from "../../store/threads.ts";
import { confirmReading, refresh } from "../capture/refresh.ts";
import { goesBy } from "../control/roster.ts";
import type { Mailbox } from "../mailbox.ts";
import type { SendRequest } from "./enqueue.ts";
import { DEFAULT_WAIT } from "./publish.ts";
import { type SendOptions, sendMessage } from "./send.ts";

/** Sends a question, and hands each name's first answer, by number, to `onAnswer` as it comes. Throws if anyone stays silent. */
export async function ask(
  mailbox: Mailbox,
  question: SendRequest,
  { patience = DEFAULT_WAIT, ...options }: SendOptions,
  onAnswer: (n: number) => unknown,
): Promise<void> {
  const { store, bus, member, identity } = mailbox;
  const deadline = Date.now() + patience;
  const { to } = makeRoute(identity.name, question.to, question.subject);
  // A plain message that is on the server already must not pass for the answer.
  await refresh(mailbox, { withReceipts: false });
  const waiting = import("./await.ts");
  const signal = AbortSignal.any([
    AbortSignal.timeout(Math.max(patience, SECOND)),
    ...(options.signal ? [options.signal] : []),
  ]);
  const { id, state, error } = await sendMessage(
    mailbox,
    { ...question, askUntil: deadline },
    { ...options, patience, signal },
  );

  let silent = to.filter((name) => name !== BROADCAST);
  const isToAll = silent.length < to.length;
  const answered = new Set<string>();
  const isDone = async (): Promise<boolean> => {
    for (const { n, sender_key } of answersTo(store, member.id, id)) {
      const stillSilent = silent.filter((name) => !goesBy(bus, sender_key).includes(nameKey(name)));
      if (answered.has(sender_key) || (stillSilent.length === silent.length && !isToAll)) continue;
      await onAnswer(n);
      answered.add(sender_key);
      silent = stillSilent;
    }
    return silent.length === 0 && !isToAll;
  };
  try {
    if (state === "failed") throw error;
    await (await waiting).awaitOutcome(mailbox, { id, deadline, signal: options.signal, isDone });
  } finally {
    updateOutgoing(store, id, { ask_until: 0 });
    await confirmReading(mailbox);
  }
  if (silent.length === 0 && answered.size > 0) return;
  if (error && outgoingById(store, id)?.state === "queued") throw error;
  const next = `Do not ask again: the question was sent as ${id}, and a late answer comes as ordinary mail.`;
  throw new BusError("timeout", `No answer came in time from ${silent.join(", ") || "anyone"}.`, next);
}
