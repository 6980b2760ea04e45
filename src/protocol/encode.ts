import type { EncodedText } from "./body.ts";
import { asText, packBulk, splitBody } from "./body.ts";
import type { Draft } from "./packet.ts";
import { digest, MIN_PRIORITY } from "./packet.ts";
import type { Tags } from "./tags.ts";
import { formatTags } from "./tags.ts";
import { formatTitle } from "./title.ts";

/** One packet's worth of a message, before the sender's counter and signature are added. */
export interface Part {
  isBulk: boolean;
  title: string;
  message: string;
  priority: number;
  tags: Tags;
}

export const PART_SUFFIX_BYTES = " (17/17)".length;

/** Cuts a message into its parts, in the order in which they are published. */
export function encodeMessage(
  { id, title, body, priority }: { id: string; title: string; body: Uint8Array; priority: number },
  packetBytes: number,
): Part[] {
  const part = ({ message, ...edges }: EncodedText, tags: Partial<Tags>, overrides?: Partial<Part>): Part => {
    const allTags = { id, hash: digest(message), ...edges, ...tags };
    return { isBulk: false, title, message, priority, tags: allTags, ...overrides };
  };
  const texts = splitBody(body, packetBytes);
  if (texts?.length === 1) return texts.map((text) => part(text, {}));

  const wholeHash = digest(body);
  if (texts) {
    const parts = texts.length;
    return texts.map((text, index) =>
      part(
        text,
        { part: index + 1, parts, wholeHash, priority },
        { title: `${title} (${index + 1}/${parts})`, priority: index === 0 ? priority : MIN_PRIORITY },
      ),
    );
  }
  // The header goes last, so that whoever sees it can fetch every part.
  const packed = packBulk(body);
  const kind = asText(body) === undefined ? "binary data" : "text";
  const header = { message: `${body.length} bytes of ${kind}, too large to show here. Run: ntfy-bus read ${id}` };
  return [
    ...packed.map((text, index) =>
      part(text, { part: index + 1 }, { isBulk: true, title: "bulk part", priority: MIN_PRIORITY }),
    ),
    part(header, { bulk: packed.length, wholeHash }),
  ];
}

export function draftOf({ title, message, priority, tags }: Part, topic: string, stamp: Partial<Tags> = {}): Draft {
  return { topic, title, message, priority, tags: formatTags({ ...tags, ...stamp }) };
}

/** Control traffic reaches no inbox, and a phone stays silent. */
export function encodeControl(id: string, name: string, kind: string, text: string): Part {
  const title = formatTitle({ from: name, to: [name], subject: kind });
  return { isBulk: false, title, message: text, priority: MIN_PRIORITY, tags: { id, hash: digest(text), kind } };
}
