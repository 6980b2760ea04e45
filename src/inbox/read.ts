import { BusError } from "../base/error.ts";
import { recordSessionUse } from "../identity/sessions.ts";
import type { Mailbox } from "../identity/world.ts";
import type { Excerpt, Message, Size } from "../output/message.ts";
import { renderExcerpt, roomAfter } from "../output/message.ts";
import { quoted } from "../output/quote.ts";
import { findDelivery } from "../store/deliveries.ts";
import { applyToDelivery } from "./lifecycle.ts";
import type { Format } from "./page.ts";
import { loadMessage, markShown } from "./page.ts";

export interface ReadRequest {
  format: Format;
  /** In a long text: the character to start at. */
  offset?: number;
  room: Size;
}

export interface Reading {
  message: Message;
  text: string;
  /** Where the rest of the text begins, if there is more. */
  next?: number;
}

/** For the line that says how to go on. */
const FOOTER = " ".repeat(200);

/** Hands one message to `show`, and then marks as much as was shown. */
export async function readMessage(
  mailbox: Mailbox,
  n: number,
  request: ReadRequest,
  show: (reading: Reading) => Promise<void>,
): Promise<void> {
  const { store, member } = mailbox;
  const { format, offset = 0, room } = request;
  const message = await loadMessage(mailbox.bus, n);
  const { text, span }: Excerpt =
    format === "text" ? renderExcerpt(message, offset, roomAfter(room, FOOTER)) : { text: "" };
  if (offset > 0 && offset >= (span?.total ?? 0)) {
    throw new BusError(
      "usage",
      `The text ends before offset ${offset}.`,
      "Leave the offset out to read it from the start.",
    );
  }
  await show({ message, text, next: span && span.end < span.total ? span.end : undefined });
  store.write(() => {
    if (!span) return markShown(mailbox, [{ n, isWhole: format === "exact" }]);
    applyToDelivery(store, findDelivery(store, n, member.id), {
      type: "excerpt",
      start: offset,
      ...span,
      now: store.clock.now(),
    });
    recordSessionUse(mailbox);
  });
}

export function pickByPrefix<Row extends { id: string }>([first, second]: Row[], prefix: string): Row | undefined {
  if (prefix === "") return undefined;
  if (!second || first?.id === prefix) return first;
  throw new BusError("usage", `More than one id starts with ${quoted(prefix)}.`, "Give more of the id.");
}

export function noSuchMessage(id: string): BusError {
  return new BusError(
    "usage",
    `No message has the id ${quoted(id, 70)}.`,
    "List ids with `ntfy-bus inbox --all` or `ntfy-bus sent`.",
  );
}
