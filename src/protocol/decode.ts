import { decodeText, MAX_PARTS, MAX_READABLE_PARTS } from "./body.ts";
import type { Packet } from "./packet.ts";
import { DEFAULT_PRIORITY, digest, MAX_PRIORITY, MIN_PRIORITY } from "./packet.ts";
import type { Tags } from "./tags.ts";
import { parseTags } from "./tags.ts";
import type { Route } from "./title.ts";
import { parseTitle } from "./title.ts";

/** What one packet says, before anything is believed. */
export interface Decoded {
  /**
   * `damaged` was cut short or altered on the way, or makes claims past our limits. `unsupported` is mail from a later
   * release. A `withdrawal` is ntfy's word that an earlier message was deleted.
   */
  kind: "mail" | "control" | "damaged" | "unsupported" | "withdrawal";
  packet: Packet;
  route: Route;
  /** Absent on plain mail, from a phone or curl. */
  tags: Tags | undefined;
  bytes: Buffer;
  priority: number;
  part: { index: number; count: number } | undefined;
}

const PART_SUFFIX = /\((\d{1,9}) ?\/ ?(\d{1,9})\)$/;
const LATER_FORMAT = /^(?:bus=(?!1$)\d+|enc=(?!(?:b64|bar)$).+)$/;

export function decodePacket(packet: Packet): Decoded {
  const tags = parseTags(packet.tags);
  const route = parseTitle(packet.title);
  const message = packet.message ?? "";
  const part = tags ? taggedPart(tags) : titledPart(packet, route);
  if (part) route.subject = route.subject.replace(PART_SUFFIX, "").trimEnd();
  const bytes = decodeText(message, tags ?? { encoding: packet.encoding === "base64" ? "b64" : undefined });
  const priority = Math.min(
    Math.max(tags?.priority ?? (packet.priority || DEFAULT_PRIORITY), MIN_PRIORITY),
    MAX_PRIORITY,
  );
  return { kind: kindOf(packet, tags, part), packet, route, tags, bytes, priority, part };
}

function kindOf(packet: Packet, tags: Tags | undefined, part: Decoded["part"]): Decoded["kind"] {
  if (packet.event === "message_delete") return "withdrawal";
  const isPastLimit =
    (tags?.bulk ?? 0) > MAX_PARTS ||
    (part && (part.count > MAX_READABLE_PARTS || part.index < 1 || part.index > part.count));
  if (tags && (isPastLimit || tags.hash !== digest(packet.message ?? ""))) return "damaged";
  if (tags?.kind) return "control";
  const list = packet.tags ?? [];
  const isOurs = list.some((tag) => /^bus=\d+$/.test(tag)) && list.some((tag) => tag.startsWith("id="));
  const isLater = (isOurs && list.some((tag) => LATER_FORMAT.test(tag))) || (packet.encoding || "base64") !== "base64";
  return isLater ? "unsupported" : "mail";
}

function taggedPart({ part, parts }: Tags): Decoded["part"] {
  return parts ? { index: part ?? 0, count: parts } : undefined;
}

function titledPart(packet: Packet, route: Route): Decoded["part"] {
  const match = packet.attachment ? null : PART_SUFFIX.exec(route.subject);
  if (!match) return undefined;
  const [index, count] = [Number(match[1]), Number(match[2])];
  return count > 1 && count <= MAX_PARTS && index >= 1 && index <= count ? { index, count } : undefined;
}
