import {
  asText,
  MAX_PARTS,
  MAX_READABLE_PARTS,
  PACKET_BYTES,
  type Piece,
  packBulk,
  pieceBytes,
  splitBody,
} from "./body.ts";
import { bulkTopic, DEFAULT_PRIORITY, type Draft, digest, MIN_PRIORITY, newId, type Packet } from "./packet.ts";
import { formatTags, parseTags, type Tags } from "./tags.ts";
import { formatTitle, parseTitle, type Route } from "./title.ts";

/** A whole message on its way out. */
export interface Letter {
  id: string;
  title: string;
  body: Uint8Array;
  priority: number;
}

/** One packet of a letter, before the sender's counter and signature are added. */
export interface Page {
  isBulkPart: boolean;
  title: string;
  message: string;
  priority: number;
  tags: Tags;
}

/** What one packet says, before anything is believed. */
export interface Opened {
  packet: Packet;
  route: Route;
  /** Absent on plain mail, from a phone or curl. */
  tags: Tags | undefined;
  bytes: Buffer;
  priority: number;
  part: { index: number; count: number } | undefined;
  /** Cut short or altered on the way, or making claims past our limits. */
  isDamaged: boolean;
}

export const PART_SUFFIX_BYTES = " (17/17)".length;
const PART_SUFFIX = /\((\d{1,9}) ?\/ ?(\d{1,9})\)$/;

export function paginate({ id, title, body, priority }: Letter, packetBytes: number): Page[] {
  const page = ({ message, ...edges }: Piece, tags: Partial<Tags>, overrides?: Partial<Page>): Page => {
    const allTags = { id, hash: digest(message), ...edges, ...tags };
    return { isBulkPart: false, title, message, priority, tags: allTags, ...overrides };
  };
  const pieces = splitBody(body, packetBytes);
  if (pieces?.length === 1) return pieces.map((piece) => page(piece, {}));

  const wholeHash = digest(body);
  if (pieces) {
    const parts = pieces.length;
    return pieces.map((piece, index) =>
      page(
        piece,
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
    ...packed.map((piece, index) =>
      page(piece, { part: index + 1 }, { isBulkPart: true, title: "bulk part", priority: MIN_PRIORITY }),
    ),
    page(header, { bulk: packed.length, wholeHash }),
  ];
}

export function draftOf(page: Page, topic: string, stamp: Partial<Tags> = {}): Draft {
  const { isBulkPart, title, message, priority, tags } = page;
  if (isBulkPart) return { topic: bulkTopic(topic), title, message, priority, tags: formatTags(tags) };
  return { topic, title, message, priority, tags: formatTags({ ...tags, ...stamp }) };
}

/** A packet that is not mail: it reaches no inbox, and a phone stays silent. */
export function noteDraft(name: string, topic: string, kind: string, text: string): Draft {
  const title = formatTitle({ from: name, to: [name], subject: kind });
  const [page] = paginate({ id: newId(), title, body: Buffer.from(text), priority: MIN_PRIORITY }, PACKET_BYTES);
  return draftOf(page as Page, topic, { kind, sentAt: Date.now() });
}

export function openPacket(packet: Packet): Opened {
  const tags = parseTags(packet.tags);
  const route = parseTitle(packet.title);
  const message = packet.message ?? "";
  const priority = tags?.priority ?? packet.priority ?? DEFAULT_PRIORITY;
  const part = tags ? taggedPart(tags) : titledPart(packet, route);
  if (part) route.subject = route.subject.replace(PART_SUFFIX, "").trimEnd();
  const bytes = pieceBytes(message, tags ?? { encoding: packet.encoding === "base64" ? "b64" : undefined });
  const isDamaged =
    tags !== undefined &&
    (tags.hash !== digest(message) ||
      (tags.bulk ?? 0) > MAX_PARTS ||
      (part !== undefined && (part.count > MAX_READABLE_PARTS || part.index < 1 || part.index > part.count)));
  return { packet, route, tags, bytes, priority, part, isDamaged };
}

function taggedPart({ part, parts }: Tags): Opened["part"] {
  return parts ? { index: part ?? 0, count: parts } : undefined;
}

function titledPart(packet: Packet, route: Route): Opened["part"] {
  const match = packet.attachment ? null : PART_SUFFIX.exec(route.subject);
  if (!match) return undefined;
  const [index, count] = [Number(match[1]), Number(match[2])];
  return count > 1 && count <= MAX_PARTS && index >= 1 && index <= count ? { index, count } : undefined;
}
