import { BusError } from "../../base/error.ts";
import { quoted } from "../../output/quote.ts";
import { type Heading, headingsByPrefix } from "../../store/messages.ts";
import { refresh } from "../capture/refresh.ts";
import type { Mailbox } from "../mailbox.ts";

/** Asks the server only for a message that is not all here yet. */
export async function findMessage(mailbox: Mailbox, prefix: string): Promise<Heading> {
  const find = (): Heading | undefined => pickByPrefix(headingsByPrefix(mailbox.store, mailbox.member, prefix), prefix);
  const stored = find();
  if (stored && !stored.incomplete && !stored.remote) return stored;
  const problem = await refresh(mailbox, { needsControl: true });
  const message = find();
  if (message) return message;
  throw problem ?? noSuchMessage(prefix);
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
