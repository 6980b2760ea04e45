import type { Bus } from "../identity/world.ts";
import { shownName } from "../output/quote.ts";
import { count } from "../output/words.ts";
import type { Packet } from "../protocol/packet.ts";
import type { Ranges } from "../protocol/ranges.ts";
import { addRange, holesIn } from "../protocol/ranges.ts";
import type { Tags } from "../protocol/tags.ts";
import { parseTags } from "../protocol/tags.ts";
import { askForMissedMail } from "../store/members.ts";
import type { StreamRow } from "../store/streams.ts";
import { addStream, findStream, saveStream, setHasNewHole, streamsWithNewHoles } from "../store/streams.ts";
import { addWarning, withdrawWarnings } from "../store/warnings.ts";

const MAX_RANGES = 50;
/** A number is its signer's claim, so a larger hole is not counted out. */
const LARGEST_COUNTED_HOLE = 10_000;

/** Follows each signer's numbering through one transaction, to find mail that never came. Only verified mail counts. */
export class Numbering {
  private readonly streams = new Map<string, { row: StreamRow; before: Ranges }>();

  constructor(private readonly bus: Bus) {}

  /** Records a number as arrived. If later ones came first, gives the next of those. */
  record(sender: string, { stream, seq, skipped = 0, key = "" }: Tags): number | undefined {
    if (!stream || !seq) return undefined;
    const { store, id } = this.bus;
    const { row } = this.streams.getOrInsertComputed(`${key} ${stream}`, () => {
      const row = findStream(store, id, stream, key) ?? addStream(store, id, stream, key, sender);
      return { row, before: [...row.ranges] };
    });
    const next = row.ranges.find(([first]) => first > seq)?.[0];
    addRange(row.ranges, Math.max(seq - skipped, 1), seq);
    if (row.ranges.length > MAX_RANGES) row.ranges.shift();
    return next;
  }

  save(): void {
    const { store, id } = this.bus;
    for (const { row, before } of this.streams.values()) {
      // What came before the first number that we see is usually from before our time, but it does no harm to ask.
      if (before.length === 0 && row.ranges[0]?.[0] !== 1) askForMissedMail(store, id);
      saveStream(store, row);
      const holes = holesIn(row.ranges);
      if (Bun.deepEquals(holesIn(before), holes)) continue;
      withdrawWarnings(
        store,
        "hole",
        `${row.id}:`,
        holes.map((hole) => holeKey(row, hole)),
      );
      setHasNewHole(store, row.id, holes.length > 0);
    }
  }
}

/** Whether one of these packets claims to be ahead of a message that its sender numbered before it. */
export function hasJumpedAhead({ store, id }: Bus, packets: Packet[]): boolean {
  const numbered = packets.flatMap((packet) => parseTags(packet.tags) ?? []);
  const here = new Set(numbered.map(({ stream, seq }) => `${stream} ${seq}`));
  return numbered.some(({ stream, seq = 0, skipped = 0, key = "" }) => {
    const previous = seq - skipped - 1;
    if (!stream || previous <= 0 || here.has(`${stream} ${previous}`)) return false;
    return previous > (findStream(store, id, stream, key)?.ranges.at(-1)?.[1] ?? previous);
  });
}

/**
 * Call it after a complete poll. Live packets overtake each other, so beside a stream only a hole that was there
 * `before` the poll is a loss.
 */
export function reportHoles({ store, id: bus }: Bus, before?: StreamRow[]): void {
  for (const row of streamsWithNewHoles(store, bus)) {
    const holes = holesIn(row.ranges);
    const earlier = before ? holesIn(before.find(({ id }) => id === row.id)?.ranges ?? []) : holes;
    const lasting = holes.filter(([first, last]) => earlier.some(([start, end]) => first >= start && last <= end));
    for (const hole of lasting) {
      const size = hole[1] - hole[0] + 1;
      const text = `${size > LARGEST_COUNTED_HOLE ? "Some messages" : count(size, "message")} that ${shownName(row.sender)} sent on this bus never arrived, so mail may be missing. Ask them to check \`ntfy-bus sent\`.`;
      addWarning(store, { kind: "hole", key: holeKey(row, hole), bus, text });
    }
    if (lasting.length > 0) askForMissedMail(store, bus);
    setHasNewHole(store, row.id, lasting.length < holes.length);
  }
}

function holeKey({ id }: StreamRow, hole: [number, number]): string {
  return `${id}:${hole.join("-")}`;
}
