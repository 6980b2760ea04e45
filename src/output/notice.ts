import { printJson, printLines } from "./print.ts";
import { quoted, shownName } from "./quote.ts";
import { count } from "./words.ts";

/** One wake. With no messages, it is about one of our own that failed after `send` had returned. */
export interface Ring {
  name: string;
  total: number;
  newest: { id: string; sender: string; subject: string }[];
}

const NOTICE_PREFIX = "ntfy-bus:";
/** Claude Code cuts a monitor's line at 500 characters. */
const MAX_LIST_LENGTH = 300;

/** One line with the count, senders and subjects, and never a body. */
export function noticeText({ name, total, newest }: Ring): string {
  if (total === 0)
    return `${NOTICE_PREFIX} a message from ${name} could not be sent. Run \`ntfy-bus inbox\` to see why.`;
  const entries = newest.map(({ sender, subject }) => `${shownName(sender)} ${quoted(subject, 80)}`);
  while (entries.length > 1 && entries.join(", ").length > MAX_LIST_LENGTH) entries.pop();
  if (total > entries.length) entries.push(`and ${total - entries.length} more`);
  return `${NOTICE_PREFIX} ${count(total, "unread message")} for ${name}: ${entries.join(", ")}. Run \`ntfy-bus inbox\`.`;
}

export function printNotice(ring: Ring, isJson: boolean | undefined): Promise<void> {
  const newest = ring.newest.map(({ id, sender, subject }) => ({ id, from: sender, subject }));
  return isJson ? printJson([{ name: ring.name, count: ring.total, newest }]) : printLines([noticeText(ring)]);
}
