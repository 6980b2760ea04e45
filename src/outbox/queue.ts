import { BusError } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import { leadershipOf } from "../identity/leader.ts";
import { recordSessionUse } from "../identity/sessions.ts";
import { signingKey } from "../identity/signing.ts";
import type { Mailbox } from "../identity/world.ts";
import { noSuchMessage, pickByPrefix } from "../inbox/read.ts";
import { MAX_BODY_BYTES, splitBody } from "../protocol/body.ts";
import { PART_SUFFIX_BYTES } from "../protocol/encode.ts";
import { DEFAULT_PRIORITY } from "../protocol/packet.ts";
import { formatTitle, MAX_TITLE_BYTES, makeRoute, subjectKey, USUAL_TITLE_LENGTH } from "../protocol/title.ts";
import { waitForLock } from "../store/lock.ts";
import type { Outgoing } from "../store/outbox.ts";
import { addOutgoing, endOfQueue, outgoingByPrefix, setAskWaiting } from "../store/outbox.ts";
import { forgetRequests } from "../store/receipts.ts";
import { getSession } from "../store/sessions.ts";
import { warningsFor } from "../store/warnings.ts";
import { applyToOutgoing, hasFailed } from "./lifecycle.ts";
import { packetBytesOf } from "./publisher.ts";
import { lockQueue } from "./queue-lock.ts";

export interface SendRequest {
  to: string;
  subject: string;
  body: Uint8Array;
  priority?: number;
  replyTo?: string;
  /** For an `ask`: how long it waits for the answer. */
  waitsFor?: number;
}

export function bodyTooLarge(): BusError {
  return new BusError("usage", "The body is over the limit of 4 MiB.", "Send a path or a link to it, or split it.");
}

/** Checks a message and puts it in the outbox. `seePublished` sees it onto the disk. */
export async function enqueue(
  mailbox: Mailbox,
  request: SendRequest,
): Promise<{ id: string; to: string[]; warnings: string[] }> {
  const { world, store, member, bus, identity, session } = mailbox;
  const { body, waitsFor } = request;
  const route = makeRoute(identity.name, request.to, request.subject);
  const title = formatTitle(route);
  if (body.length === 0) throw new BusError("usage", "The body is empty.", "Give the text to send.");
  if (body.length > MAX_BODY_BYTES) throw bodyTooLarge();
  const parts = splitBody(body, packetBytesOf(bus));
  const maxTitleBytes = MAX_TITLE_BYTES - (parts?.length === 1 ? 0 : PART_SUFFIX_BYTES);
  if (Buffer.byteLength(title) > maxTitleBytes) {
    const problem = `The title is ${Buffer.byteLength(title)} bytes, and the limit is ${maxTitleBytes}.`;
    throw new BusError("usage", problem, "Shorten the subject, and put the rest in the body.");
  }
  // Credentials or a key that cannot be read are for the user to fix, before anything is queued.
  if (!leadershipOf(bus).isHealthy)
    await Promise.all([bus.isLocal || world.configs.authorization(identity.bus), signingKey(bus, identity.name)]);

  const id = world.newId();
  const hops = (session && getSession(store, member.id, session.key)?.hops) ?? 0;
  store.write(() => {
    recordSessionUse(mailbox);
    const message = {
      id,
      member: member.id,
      session: session?.key ?? null,
      title,
      subject_key: subjectKey(route.subject),
      priority: request.priority ?? DEFAULT_PRIORITY,
      reply_to: request.replyTo ?? null,
      hops,
      is_question: Number(waitsFor !== undefined),
      is_bulk: Number(!parts),
    };
    addOutgoing(store, message, body);
    if (waitsFor !== undefined) setAskWaiting(store, id, store.clock.now() + waitsFor);
  });

  const length = [...title].length;
  const warnings = [
    warningsFor(store, member, "new").findLast(({ kind }) => kind === "failed")?.text,
    length > USUAL_TITLE_LENGTH &&
      `The title is ${length} characters. Phones show about ${USUAL_TITLE_LENGTH}, so keep subjects short.`,
    hops > identity.config.waker.max_hops &&
      `Agents have answered each other for ${hops} hops with no person involved, so this message wakes nobody. Stop, and ask your user.`,
  ];
  return { id, to: route.to, warnings: warnings.filter((text) => typeof text === "string") };
}

export function findOutgoing({ store, member }: Mailbox, prefix: string): Outgoing {
  const message = pickByPrefix(outgoingByPrefix(store, member.id, prefix), prefix);
  if (!message) throw noSuchMessage(prefix);
  return message;
}

/** Puts a failed message at the end of the queue. It keeps its id, so whoever has it does not get it twice. */
export function requeue({ store }: Mailbox, id: string): void {
  store.write(() => {
    const { state } = applyToOutgoing(store, id, { type: "retried", place: endOfQueue(store), now: store.clock.now() });
    if (state !== "queued")
      throw new BusError("usage", `${id} has been published.`, "Only a failed message can be retried.");
    forgetRequests(store, id);
  });
}

/** Waits for any publish in flight, so that a message is never both cancelled and sent. */
export async function cancelQueued({ store, member }: Mailbox, id: string): Promise<void> {
  const lock = await waitForLock(store.clock, 15 * SECOND, () => lockQueue(store, member.id));
  if (!lock) throw new BusError("other", "The queue is being published right now.", "Try again in a moment.");
  try {
    if (!hasFailed(applyToOutgoing(store, id, { type: "cancelled" })))
      throw new BusError("usage", `${id} has been published.`, "Send a correction.");
  } finally {
    lock.release();
  }
}
