import { BusError } from "../../base/error.ts";
import { MAX_BODY_BYTES, PACKET_BYTES, splitBody } from "../../protocol/body.ts";
import { PART_SUFFIX_BYTES } from "../../protocol/envelope.ts";
import { DEFAULT_PRIORITY, newId } from "../../protocol/packet.ts";
import { formatTitle, MAX_TITLE_BYTES, makeRoute, matterOf, USUAL_TITLE_LENGTH } from "../../protocol/title.ts";
import { addOutgoing } from "../../store/outbox.ts";
import { getSession } from "../../store/sessions.ts";
import { lastFailure } from "../../store/warnings.ts";
import { localTransport } from "../../transport/local.ts";
import { captureHealth } from "../capture/health.ts";
import type { Mailbox } from "../mailbox.ts";
import { noteSessionUse } from "../sessions.ts";

export interface SendRequest {
  to: string;
  subject: string;
  body: Uint8Array;
  priority?: number;
  replyTo?: string;
  /** Until when an `ask` waits for the answer. */
  askUntil?: number;
}

export function bodyTooLarge(): BusError {
  return new BusError("usage", "The body is over the limit of 4 MiB.", "Send a path or a link to it, or split it.");
}

/** Checks a message and puts it in the outbox. `publish` sees it onto the disk. */
export async function enqueue(
  mailbox: Mailbox,
  request: SendRequest,
): Promise<{ id: string; to: string[]; warnings: string[] }> {
  const { store, member, bus, identity, session } = mailbox;
  const { body } = request;
  const route = makeRoute(identity.name, request.to, request.subject);
  const title = formatTitle(route);
  if (body.length === 0) throw new BusError("usage", "The body is empty.", "Give the text to send.");
  if (body.length > MAX_BODY_BYTES) throw bodyTooLarge();
  const pieces = splitBody(body, bus.isLocal ? localTransport.packetBytes : PACKET_BYTES);
  const maxTitleBytes = MAX_TITLE_BYTES - (pieces?.length === 1 ? 0 : PART_SUFFIX_BYTES);
  if (Buffer.byteLength(title) > maxTitleBytes) {
    const problem = `The title is ${Buffer.byteLength(title)} bytes, and the limit is ${maxTitleBytes}.`;
    throw new BusError("usage", problem, "Shorten the subject, and put the rest in the body.");
  }

  // Credentials or a key that cannot be read are for the user to fix, before anything is queued.
  if (!captureHealth(bus).isHealthy) {
    const [{ loadCredentials }, { signingKey }] = await Promise.all([
      import("../../config/credentials.ts"),
      import("../trust.ts"),
    ]);
    await Promise.all([bus.isLocal || loadCredentials(identity.bus), signingKey(store, member)]);
  }

  const id = newId();
  const hops = (session && getSession(store, member.id, session.key)?.hops) ?? 0;
  store.write(() => {
    noteSessionUse(mailbox);
    addOutgoing(store, {
      id,
      member: member.id,
      session: session?.key ?? null,
      title,
      matter: matterOf(route.subject),
      awaited: Number(!bus.isLocal),
      body,
      priority: request.priority ?? DEFAULT_PRIORITY,
      reply_to: request.replyTo ?? null,
      hops,
      ask_until: request.askUntil ?? null,
      bulk: pieces ? 0 : 1,
    });
  });

  const warnings = [lastFailure(store, member.id)?.text].filter((text) => text !== undefined);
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
  return { id, to: route.to, warnings };
}
