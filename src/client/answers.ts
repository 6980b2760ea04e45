import type { Mailbox } from "../identity/world.ts";
import { fitPage, markShown } from "../inbox/page.ts";
import type { Reading, ReadRequest } from "../inbox/read.ts";
import { readMessage } from "../inbox/read.ts";
import type { Size } from "../output/message.ts";
import { roomAfter } from "../output/message.ts";

// All the answers to one question share one page. Those that do not fit stay unread.

/** Kept free for warnings. With less than this left of a page, another answer is not begun. */
const MARGIN: Size = { bytes: 1500, lines: 20 };
const MORE_ANSWERS = "There are more answers. They are in the inbox.";

/** Gives a function that shows the next answer. */
export function showEachAnswer(
  mailbox: Mailbox,
  { format, room }: ReadRequest,
  show: (reading: Reading) => Promise<void>,
  warn: (text: string) => void,
): (n: number) => Promise<void> {
  let left = room;
  let isFull = false;
  return async (n) => {
    if (isFull) return;
    isFull = left.bytes < MARGIN.bytes || left.lines < MARGIN.lines;
    if (isFull) return warn(MORE_ANSWERS);
    await readMessage(mailbox, n, { format, room: left }, async (reading) => {
      await show(reading);
      left = roomAfter(left, reading.text);
    });
  };
}

export async function showAllAnswers(
  mailbox: Mailbox,
  answers: number[],
  room: Size,
  show: (text: string) => Promise<void>,
  warn: (text: string) => void,
): Promise<void> {
  const page = await fitPage(mailbox.bus, answers, "text", roomAfter(room, " ".repeat(MARGIN.bytes)));
  if (page.length < answers.length) warn(MORE_ANSWERS);
  await show(page.map(({ text }) => text).join("\n\n"));
  markShown(mailbox, page);
}
