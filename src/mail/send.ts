import { BusError, type ErrorCode, explain } from "../base/error.ts";
import { pause, SECOND } from "../base/time.ts";
import { loadAuthorization } from "../config/credentials.ts";
import { MAX_BODY_BYTES, splitBody } from "../protocol/body.ts";
import { PART_SUFFIX_BYTES } from "../protocol/envelope.ts";
import { DEFAULT_PRIORITY, newId } from "../protocol/packet.ts";
import { formatTitle, MAX_TITLE_BYTES, makeRoute, USUAL_TITLE_LENGTH } from "../protocol/title.ts";
import { addOutgoing, type Outgoing, outgoingById } from "../store/outbox.ts";
import { getSession } from "../store/sessions.ts";
import { lastPersonalWarning, withdrawWarnings } from "../store/warnings.ts";
import { connect } from "./connection.ts";
import { Drain, failureKey, type Stall } from "./drain.ts";
import { captureHealth } from "./health.ts";
import type { Mailbox } from "./mailbox.ts";
import { noteSessionUse } from "./sessions.ts";
import { signingKey } from "./trust.ts";

export interface SendRequest {
  to: string;
  subject: string;
  body: Uint8Array;
  priority?: number;
  replyTo?: string;
  /** Until when an `ask` waits for the answer. */
  askUntil?: number;
}

export interface PublishOptions {
  /** How long to go on without progress. */
  patience?: number;
  signal?: AbortSignal;
  onProgress?(sent: number, total: number): void;
}

export interface Sent {
  id: string;
  state: "queued" | "published" | "failed";
  /** Why it is not published, and what to do. */
  error?: BusError;
}

export const DEFAULT_PATIENCE = 10 * SECOND;
/** Even the shortest timeout leaves time for one attempt. */
const SHORTEST_ATTEMPT = SECOND;

export function bodyTooLarge(): BusError {
  return new BusError("usage", "The body is over the limit of 4 MiB.", "Send a path or a link to it, or split it.");
}

/** Checks a message and puts it in the outbox, from where it is not lost. */
export async function enqueue(mailbox: Mailbox, request: SendRequest): Promise<{ id: string; warnings: string[] }> {
  const { store, member, bus, identity, session } = mailbox;
  const { body } = request;
  const title = formatTitle(makeRoute(identity.name, request.to, request.subject));
  if (body.length === 0) throw new BusError("usage", "The body is empty.", "Give the text to send.");
  if (body.length > MAX_BODY_BYTES) throw bodyTooLarge();
  const pieces = splitBody(body, connect(bus, identity.bus.authEnv, "asked").packetBytes);
  const maxTitleBytes = MAX_TITLE_BYTES - (pieces?.length === 1 ? 0 : PART_SUFFIX_BYTES);
  if (Buffer.byteLength(title) > maxTitleBytes) {
    const problem = `The title is ${Buffer.byteLength(title)} bytes, and the limit is ${maxTitleBytes}.`;
    throw new BusError("usage", problem, "Shorten the subject, and put the rest in the body.");
  }

  // Credentials or a key that cannot be read are for the user to fix, before anything is queued.
  await Promise.all([bus.isLocal || loadAuthorization(identity.bus.authEnv), signingKey(store, member)]);

  const id = newId();
  const hops = (session && getSession(store, member.id, session.key)?.hops) ?? 0;
  store.writeDurably(() => {
    noteSessionUse(mailbox);
    addOutgoing(store, {
      id,
      member: member.id,
      session: session?.key ?? null,
      title,
      body,
      priority: request.priority ?? DEFAULT_PRIORITY,
      reply_to: request.replyTo ?? null,
      hops,
      ask_until: request.askUntil ?? null,
      bulk: pieces ? 0 : 1,
    });
  });

  const warnings = [lastPersonalWarning(store, member.id, "failed:")?.text].filter((text) => text !== undefined);
  const length = [...title].length;
  if (length > USUAL_TITLE_LENGTH) {
    warnings.push(
      `The title is ${length} characters. Phones show about ${USUAL_TITLE_LENGTH}, so keep subjects short.`,
    );
  }
  if (hops > identity.config.waker.max_hops) {
    warnings.push(
      `Agents have answered each other for ${hops} hops with no person involved, so this message wakes nobody. Stop, and ask your user.`,
    );
  }
  return { id, warnings };
}

/** Drains the queue up to this message, or watches another process do so. */
export async function publish(mailbox: Mailbox, id: string, options: PublishOptions = {}): Promise<Sent> {
  const { store, bus, member, identity } = mailbox;
  const { patience = DEFAULT_PATIENCE, onProgress } = options;
  const drain = new Drain(bus, member, connect(bus, identity.bus.authEnv, "asked"));
  const giveUp = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, giveUp.signal]) : giveUp.signal;
  const timer = setTimeout(() => giveUp.abort(), Math.min(Math.max(patience, SHORTEST_ATTEMPT), 2 ** 31 - 1));
  let deadline = Date.now() + patience;
  let pagesSent = 0;
  const look = (): Outgoing => {
    const message = outgoingById(store, id) as Outgoing;
    if (message.pages_sent <= pagesSent) return message;
    pagesSent = message.pages_sent;
    deadline = Date.now() + patience;
    timer.refresh();
    onProgress?.(pagesSent, message.pages ?? pagesSent);
    return message;
  };

  let stall: Stall | undefined;
  let reason = "";
  try {
    for (let message = look(); message.state === "queued" && !signal.aborted; message = look()) {
      if (stall && (Date.now() >= deadline || (stall.retryAt > deadline && !captureHealth(bus).isHealthy))) break;
      if (stall && stall.retryAt > Date.now()) {
        await pause(Math.min(stall.retryAt - Date.now(), 10), signal);
        continue;
      }
      stall = await drain.run({ signal, upTo: id, onPage: look }).catch(asStall);
      reason = stall?.reason || reason;
      // A capture may get through where this process cannot, as from inside a sandbox.
      if (stall) await store.ringBell();
    }
  } finally {
    clearTimeout(timer);
  }
  return outcome(mailbox, outgoingById(store, id) as Outgoing, reason);
}

/** The message is in the outbox by now, so no failure may look like one that calls for sending it again. */
function asStall(error: unknown): Stall {
  return { retryAt: Number.POSITIVE_INFINITY, reason: explain(error) };
}

function outcome({ store, bus }: Mailbox, { id, state, error, error_code }: Outgoing, reason: string): Sent {
  if (state === "failed") {
    withdrawWarnings(store, failureKey(id));
    const next = `The message is kept as failed. To send it again: ntfy-bus sent --retry ${id}`;
    return { id, state, error: new BusError((error_code ?? "refused") as ErrorCode, error ?? "", next) };
  }
  if (state !== "queued") return { id, state: "published" };
  const who = captureHealth(bus).holder
    ? "The running capture will send it."
    : "No capture is running, so the next command must send it: ntfy-bus capture --once";
  const problem = `Not published yet. ${reason}`.trim();
  return { id, state, error: new BusError("queued", problem, `It is in the outbox: do not send it again. ${who}`) };
}
