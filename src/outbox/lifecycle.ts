import type { ErrorCode } from "../base/error.ts";
import { noSuchMessage } from "../inbox/read.ts";
import { quoted } from "../output/quote.ts";
import type { Packet } from "../protocol/packet.ts";
import type { Outgoing, OutgoingState } from "../store/outbox.ts";
import { outgoingById, updateOutgoing } from "../store/outbox.ts";
import type { Store } from "../store/store.ts";
import { addFailureWake, removeFailureWakes } from "../store/wakes.ts";
import { addWarning, withdrawWarnings } from "../store/warnings.ts";

// queued ──last part──▶ awaiting ──confirmed──▶ settled
//   │                    │    ▲ ╲──unconfirmable / revived──▶ dormant
//   │      lost, requested    last part
//   │                    ▼    │
//   ├──refused──▶ failed ◀── resending          awaiting ──lost too often──▶ abandoned ──requested──▶ resending
//   └──cancelled──▶ cancelled                   failed | cancelled | abandoned ──retried──▶ queued

/** After this many losses that nobody has asked about, the sender is told. */
export const MOST_LOSSES = 5;

export type OutgoingEvent =
  /** A part is about to be published. `number` is given if the message has none yet. */
  | { type: "attempted"; parts: number; reference: string; number?: Pick<Outgoing, "stream" | "seq" | "skipped"> }
  /** `echo` is absent for a bulk part. `needsReceipt`: someone on another host may confirm it. */
  | { type: "published"; index: number; echo?: Pick<Packet, "id" | "time">; needsReceipt: boolean }
  | { type: "delayed"; error: string }
  | { type: "refused"; error: string; code: ErrorCode }
  | { type: "cancelled" }
  | { type: "retried"; place: number; now: number }
  /** Its sender has moved to another bus, which may have other readers. */
  | { type: "moved" }
  /** A poll has looked for the publication that began with `packet`. */
  | { type: "found"; packet: string }
  | { type: "lost"; packet: string; error: string }
  /** A recipient asks for it. With `error`, it has done so too often. */
  | { type: "requested"; error?: string }
  | { type: "confirmed" }
  /** Those who lack it have no key and send no receipts, so nobody can tell whether they do. */
  | { type: "unconfirmable" }
  | { type: "revived" };

const NO_ERROR = { error: null, error_code: null };
const FROM_THE_START = { parts_sent: 0, first_packet: null, last_packet: null, is_seen: 0 };

/** What an event changes, or nothing if it does not apply. */
export function outgoingAfter(message: Outgoing, event: OutgoingEvent): Partial<Outgoing> | undefined {
  const { state } = message;
  const from = (states: OutgoingState[], changes: Partial<Outgoing>): Partial<Outgoing> | undefined =>
    states.includes(state) ? changes : undefined;
  const resend = { ...FROM_THE_START, ...NO_ERROR, state: "resending", resends: message.resends + 1 } as const;
  switch (event.type) {
    case "attempted":
      return from(["queued", "resending"], { parts: event.parts, reference: event.reference, ...event.number });
    case "published":
      // A cancelled message whose last part got through all the same has been published, and must say so.
      return event.index === message.parts_sent
        ? from(["queued", "resending", "cancelled"], afterPart(message, event))
        : undefined;
    case "delayed":
      return from(["queued", "resending"], { error: event.error });
    case "refused":
      return from(["queued", "resending"], { state: "failed", error: event.error, error_code: event.code });
    case "cancelled": {
      const error = message.seq === null ? "Cancelled." : "Cancelled. An earlier attempt may have reached the server.";
      return from(["queued"], { state: "cancelled", error, error_code: "usage" });
    }
    case "retried":
      return from(["failed", "cancelled", "abandoned"], {
        ...FROM_THE_START,
        ...NO_ERROR,
        state: "queued",
        n: event.place,
        created_at: event.now,
        seq: null,
        resends: 0,
        losses: 0,
      });
    case "moved":
      if (state === "queued") return { ...FROM_THE_START, seq: null };
      return (
        from(["abandoned"], { state: "failed" }) ??
        from(["awaiting", "dormant", "resending"], { ...NO_ERROR, state: "settled" })
      );
    case "found":
      return event.packet === message.first_packet ? from(["awaiting"], { is_seen: 1 }) : undefined;
    case "lost":
      if (event.packet !== message.first_packet) return undefined;
      return from(
        ["awaiting"],
        message.losses < MOST_LOSSES
          ? { ...resend, losses: message.losses + 1 }
          : { state: "abandoned", error: event.error, error_code: "refused" },
      );
    case "requested":
      if (event.error)
        return from(["awaiting", "dormant"], { state: "abandoned", error: event.error, error_code: "refused" });
      return from(["awaiting", "dormant", "abandoned", "settled"], resend);
    case "confirmed":
      return from(["awaiting", "dormant", "resending", "abandoned", "failed", "cancelled"], {
        ...NO_ERROR,
        state: "settled",
      });
    case "unconfirmable":
      return from(["awaiting"], { state: "dormant" });
    case "revived":
      return message.first_packet ? from(["dormant", "settled"], { state: "awaiting", is_seen: 0 }) : undefined;
  }
}

export function hasFailed({ state }: Pick<Outgoing, "state">): boolean {
  return state === "failed" || state === "cancelled" || state === "abandoned";
}

/** The only place where an outgoing message changes. It also tells the sender of a failure, and takes that back. */
export function applyToOutgoing(store: Store, id: string, event: OutgoingEvent): Outgoing {
  return store.write(() => {
    const before = outgoingById(store, id);
    if (!before) throw noSuchMessage(id);
    const changes = outgoingAfter(before, event);
    if (!changes) return before;
    const after = { ...before, ...changes };
    updateOutgoing(store, id, changes);
    if (after.state !== before.state) store.announce();
    if (hasFailed(before) && !hasFailed(after)) forgetFailure(store, before);
    if (hasFailed(after) && !hasFailed(before) && after.state !== "cancelled") {
      const text = `Message ${id} (${quoted(after.title, 100)}) failed. ${after.error} To send it again: ntfy-bus sent --retry ${id}`;
      addWarning(store, { kind: "failed", key: `${id}:`, member: after.member, text });
      addFailureWake(store, after.member, id);
    }
    return after;
  });
}

export function forgetFailure(store: Store, { id, member }: Outgoing): void {
  withdrawWarnings(store, "failed", `${id}:`);
  removeFailureWakes(store, member, id);
}

function afterPart(
  message: Outgoing,
  { index, echo, needsReceipt }: OutgoingEvent & { type: "published" },
): Partial<Outgoing> {
  return {
    parts_sent: index + 1,
    ...(echo && { last_packet: echo.id, first_time: message.first_time ?? echo.time }),
    ...(echo && !message.first_packet && { first_packet: echo.id, packet_time: echo.time }),
    ...(index + 1 === message.parts && { ...NO_ERROR, state: needsReceipt ? "awaiting" : "settled" }),
  };
}
