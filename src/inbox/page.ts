import { recordSessionUse } from "../identity/sessions.ts";
import { withTrust } from "../identity/trust.ts";
import type { Bus, Mailbox } from "../identity/world.ts";
import type { Extras, Message, Rendered, Size } from "../output/message.ts";
import { fits, renderMessage, roomAfter } from "../output/message.ts";
import { clip } from "../output/quote.ts";
import { count } from "../output/words.ts";
import { findDelivery } from "../store/deliveries.ts";
import { bodyOf, messageByNumber } from "../store/messages.ts";
import type { Warning } from "../store/warnings.ts";
import { applyToDelivery } from "./lifecycle.ts";

/** `text` is held to a size that a model can be shown. `exact` is for programs, and is never cut. */
export type Format = "text" | "exact";

/** One message, as it is about to be shown. */
export interface Entry extends Rendered {
  n: number;
  message: Message;
}

export const LONGEST_BODY_SHOWN = 8000;
const WARNINGS_OF_A_KIND = 3;
const WARNING_BYTES = 2000;

export async function loadMessage(bus: Bus, n: number): Promise<Message> {
  const row = await withTrust(bus, messageByNumber(bus.store, n));
  return {
    id: row.id,
    time: row.time,
    from: row.sender,
    to: row.recipients ? row.recipients.split(",") : [],
    subject: row.subject,
    // What a later release sent is kept, but would only be garbled here.
    body: row.body_state === "unsupported" ? new Uint8Array() : bodyOf(bus.store, row),
    replyTo: row.reply_to,
    asks: row.is_question > 0,
    trust: row.trust,
    incomplete: row.body_state === "remote" ? "Its body has not been fetched. Only recipients fetch it." : row.problem,
    ...(JSON.parse(row.extras ?? "{}") as Extras),
  };
}

/** As many of these messages as the room takes, in the given order. A long one is a preview. */
export async function fitPage(
  bus: Bus,
  numbers: number[],
  format: Format,
  room: Size,
  longestBody = LONGEST_BODY_SHOWN,
): Promise<Entry[]> {
  const page: Entry[] = [];
  let left = room;
  for (const n of numbers) {
    const message = await loadMessage(bus, n);
    const rendered = format === "text" ? renderMessage(message, longestBody, room) : { text: "", isWhole: true };
    if (format === "text" && page.length > 0 && !fits(rendered.text, left)) break;
    left = roomAfter(left, rendered.text);
    page.push({ ...rendered, n, message });
  }
  return page;
}

/** The newest few of each kind, so that a flood of one kind neither fills the page nor hides another. */
export function summarise(warnings: Warning[]): string[] {
  const kinds = [...Map.groupBy(warnings.toReversed(), ({ kind }) => kind).values()];
  const chosen = new Set<Warning>();
  let room = WARNING_BYTES;
  for (let place = 0; place < WARNINGS_OF_A_KIND; place++) {
    for (const warning of kinds.flatMap((kind) => kind[place] ?? [])) {
      room -= Buffer.byteLength(warning.text);
      if (room >= 0 || chosen.size === 0) chosen.add(warning);
    }
  }
  const rest = warnings.length - chosen.size;
  const texts = warnings.filter((warning) => chosen.has(warning)).map(({ text }) => clip(text, WARNING_BYTES / 2));
  return rest > 0
    ? [...texts, `${count(rest, "more warning")} like these ${rest === 1 ? "is" : "are"} left out.`]
    : texts;
}

/** Call it only once they have been written out. A preview stays unread, but stops ringing. */
export function markShown(mailbox: Mailbox, entries: Pick<Entry, "n" | "isWhole">[]): void {
  const { store, member } = mailbox;
  store.write(() => {
    const now = store.clock.now();
    for (const { n, isWhole } of entries) {
      applyToDelivery(
        store,
        findDelivery(store, n, member.id),
        isWhole ? { type: "shown" } : { type: "previewed", now },
      );
    }
    recordSessionUse(mailbox);
  });
}
