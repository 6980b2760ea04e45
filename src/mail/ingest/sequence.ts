import { shownName } from "../../output/quote.ts";
import { count } from "../../output/words.ts";
import type { Packet } from "../../protocol/packet.ts";
import { addRange, holesIn } from "../../protocol/ranges.ts";
import { parseTags, type Tags } from "../../protocol/tags.ts";
import { noteMissedMail } from "../../store/receipts.ts";
import { getRecord, type Records, setRecord } from "../../store/state.ts";
import { addWarning, withdrawWarnings } from "../../store/warnings.ts";
import type { Bus } from "../mailbox.ts";

const MAX_RANGES = 50;

/** Follows each sender's numbering through one transaction, to find mail that never came. */
export class Sequences {
  private readonly streams = new Map<string, Records["stream"]>();

  constructor(private readonly bus: Bus) {}

  /** Notes a number as arrived. If later ones came first, gives the next of those. */
  note(sender: string, tags: Tags): number | undefined {
    const { stream, seq, skipped = 0 } = tags;
    if (!stream || !seq) return undefined;
    const record = this.streams.get(stream) ?? loadStream(this.bus, stream) ?? { sender, ranges: [], seenAt: 0 };
    this.streams.set(stream, record);
    const next = record.ranges.find(([first]) => first > seq)?.[0];
    addRange(record.ranges, seq - skipped, seq);
    return next;
  }

  save(): void {
    const { store, id } = this.bus;
    const known = getRecord(store, "holes", id) ?? {};
    const holes = { ...known };
    for (const [stream, record] of this.streams) {
      const ranges = record.ranges.slice(-MAX_RANGES);
      const earlier = loadStream(this.bus, stream);
      const before = holesIn(earlier?.ranges ?? []);
      // What came before the first number that we see is usually from before our time, but it does no harm to ask.
      if (!earlier && ranges[0]?.[0] !== 1) noteMissedMail(store, id);
      setRecord(store, "stream", `${id}:${stream}`, { ...record, ranges, seenAt: Date.now() });
      if (Bun.deepEquals(before, holesIn(ranges))) continue;
      withdrawWarnings(
        store,
        holeKey(id, stream),
        holesIn(ranges).map((hole) => holeKey(id, stream, hole)),
      );
      if (ranges.length > 1) holes[stream] = Date.now();
      else delete holes[stream];
    }
    if (!Bun.deepEquals(holes, known)) setRecord(store, "holes", id, holes);
  }
}

/** Whether one of these packets is ahead of a message that its sender numbered before it. */
export function hasJumpedAhead(bus: Bus, packets: Packet[]): boolean {
  const numbered = packets.flatMap((packet) => parseTags(packet.tags) ?? []);
  return numbered.some(({ stream, seq = 0, skipped = 0 }) => {
    const previous = seq - skipped - 1;
    if (!stream || previous <= 0 || numbered.some((tags) => tags.stream === stream && tags.seq === previous))
      return false;
    return previous > (loadStream(bus, stream)?.ranges.at(-1)?.[1] ?? previous);
  });
}

export function hasUnreportedHoles({ store, id }: Bus): boolean {
  return Object.keys(getRecord(store, "holes", id) ?? {}).length > 0;
}

/** Call after a complete poll. Live packets overtake each other, so only a hole that outlasts one is a loss. */
export function reportHoles(bus: Bus, seenBefore: number): void {
  const { store, id } = bus;
  const holes = getRecord(store, "holes", id) ?? {};
  for (const [stream, seenAt] of Object.entries(holes)) {
    if (seenAt > seenBefore) continue;
    const { sender = "", ranges = [] } = loadStream(bus, stream) ?? {};
    for (const hole of holesIn(ranges)) {
      const text = `${count(hole[1] - hole[0] + 1, "message")} that ${shownName(sender)} sent on this bus never arrived, so mail may be missing. Ask them to check \`ntfy-bus sent\`.`;
      addWarning(store, { bus: id, key: holeKey(id, stream, hole), text });
    }
    delete holes[stream];
    setRecord(store, "holes", id, holes);
    noteMissedMail(store, id);
  }
}

function loadStream({ store, id }: Bus, stream: string): Records["stream"] | undefined {
  return getRecord(store, "stream", `${id}:${stream}`);
}

function holeKey(bus: number, stream: string, hole?: [number, number]): string {
  return `hole:${bus}:${stream}:${hole?.join("-") ?? ""}`;
}
