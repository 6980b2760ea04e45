import { BusError } from "../../base/error.ts";
import { count } from "../../output/words.ts";
import { nextOutgoing, queueOf } from "../../store/outbox.ts";
import { REQUEST_PATIENCE } from "../../transport/ntfy.ts";
import type { Mailbox } from "../mailbox.ts";
import { catchUp } from "./catch-up.ts";
import { exportJsonl } from "./jsonl-export.ts";
import { importJsonl } from "./jsonl-import.ts";

/** One round for a timer: poll, send what is queued, and append to the JSONL file. Throws unless all of it is done. */
export async function captureOnce(mailbox: Mailbox): Promise<void> {
  const { store, member } = mailbox;
  try {
    await importJsonl(mailbox);
    await catchUp(mailbox, { initiative: "automatic", patience: REQUEST_PATIENCE, withControl: true });
  } finally {
    await exportJsonl(mailbox);
  }
  const { queued } = queueOf(store, member.id);
  if (queued === 0) return;
  const problem = `${count(queued, "message")} still queued. ${nextOutgoing(store, member.id)?.error ?? ""}`;
  throw new BusError("queued", problem.trim(), "Run `ntfy-bus capture --once` again later.");
}
