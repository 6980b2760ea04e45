import { SECOND } from "../../base/time.ts";
import { isName, nameKey } from "../../protocol/names.ts";
import { type Note, parseNote } from "../../protocol/note.ts";
import { aboutName, noteName, setAbout, setListening } from "../../store/names.ts";
import { updateOutgoing } from "../../store/outbox.ts";
import { AWAITED, awaitedOutgoing, outgoingNumbered, reviveDormant } from "../../store/receipts.ts";
import { noteServer } from "../../store/state.ts";
import { addWarning, failureKey, newKeyWarning, withdrawWarnings } from "../../store/warnings.ts";
import type { Arrival } from "../ingest/keep.ts";
import type { Bus } from "../mailbox.ts";
import { namedIn, type Progress, unconfirmed } from "../sending/progress.ts";
import { RESENDS, resend } from "./resend.ts";

const PING_LIFE = 5 * SECOND;

/** Acts on a packet that is not mail. Its sender is on the roster by now. */
export function takeNote(bus: Bus, { tags, bytes, trust, senderKey, packet, route, age }: Arrival): void {
  const { store, id } = bus;
  if (tags?.kind === "ping" && age < PING_LIFE) noteServer(store, id, { pingedAt: Date.now() });
  for (const name of (tags?.kind === "pong" && parseNote("pong", bytes)?.listening) || []) {
    noteName(store, id, nameKey(name), name, packet.time);
    setListening(store, id, nameKey(name), packet.time);
  }
  const receipt = tags?.kind === "receipt" && parseNote("receipt", bytes);
  if (receipt && trust === "new-key") warnOfNewKey(bus, route.from, receipt.streams);
  if (!receipt || trust !== "verified") return;
  if (!aboutName(store, id, senderKey) || receipt.missed) reviveDormant(store);
  setAbout(store, id, senderKey, receipt.about);
  const keys = [senderKey, ...(receipt.about.aliases ?? []).map(nameKey)];
  applyReceipt(bus, keys, receipt.streams);
  if (!receipt.missed) return;
  for (const message of [AWAITED.yes, AWAITED.givenUp].flatMap((awaited) => awaitedOutgoing(store, id, awaited))) {
    const mayResend = (message.packet_time ?? 0) <= packet.time && message.resends < RESENDS.inAll;
    const isTheirs = (names: string[]): boolean => names.some((key) => keys.includes(key));
    if (mayResend && isTheirs(namedIn(message)) && isTheirs(unconfirmed(bus, message))) resend(bus, message);
  }
}

/** Otherwise mail to a host that was reinstalled would stay unconfirmed, with no word of why. */
function warnOfNewKey({ store }: Bus, sender: string, streams: Note<"receipt">["streams"]): void {
  for (const [stream, { delivered = [], read = [] }] of Object.entries(streams)) {
    const [message] = [...delivered, ...read].slice(0, 1).flatMap((range) => outgoingNumbered(store, stream, range));
    if (!message || !isName(sender)) continue;
    const text = `Receipts from ${sender} are signed with a new key, so they do not count. If that is really ${sender}, your user can run \`ntfy-bus trust ${sender}\`.`;
    addWarning(store, { text, member: message.member, key: `${newKeyWarning(nameKey(sender))}${message.member}` });
  }
}

/** `keys` are the names that the receipt's sender goes by. */
function applyReceipt(bus: Bus, keys: string[], streams: Note<"receipt">["streams"]): void {
  const { store } = bus;
  for (const [stream, states] of Object.entries(streams)) {
    for (const state of ["delivered", "read"] as const) {
      for (const message of (states[state] ?? []).flatMap((range) => outgoingNumbered(store, stream, range))) {
        const known = new Map<string, Progress>(JSON.parse(message.receipts));
        const fresh = namedIn(message).filter(
          (key) => keys.includes(key) && ![state, "read"].includes(known.get(key) ?? ""),
        );
        if (fresh.length === 0) continue;
        const receipts = JSON.stringify([...new Map([...known, ...fresh.map((key) => [key, state] as const)])]);
        updateOutgoing(store, message.id, { receipts });
        if (unconfirmed(bus, { ...message, receipts }).length > 0) continue;
        const isSettled = message.state !== "queued";
        updateOutgoing(store, message.id, { awaited: 0, ...(isSettled && { state: "published", error: null }) });
        withdrawWarnings(store, failureKey(message.id));
      }
    }
  }
}
