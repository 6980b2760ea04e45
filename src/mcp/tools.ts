import * as v from "valibot";
import { explain, hasCode } from "../base/error.ts";
import { SECOND } from "../base/time.ts";
import { confirmReading, type RefreshOptions, refresh, staleWarning } from "../mail/capture/refresh.ts";
import { ping, whoIsThere, whoLines } from "../mail/control/who.ts";
import type { Mailbox } from "../mail/mailbox.ts";
import { findThread, search } from "../mail/reading/browse.ts";
import {
  DEFAULT_LIMIT,
  fitPage,
  inboxText,
  loadMessage,
  markAsRead,
  readInbox,
  TEXT_BUDGET,
} from "../mail/reading/inbox.ts";
import { findMessage } from "../mail/reading/lookup.ts";
import { ask } from "../mail/sending/ask.ts";
import type { Sent } from "../mail/sending/publish.ts";
import { sendReply } from "../mail/sending/reply.ts";
import { type SendOptions, sendMessage } from "../mail/sending/send.ts";
import { renderPart } from "../output/message.ts";
import { PRIORITIES, priorityOf } from "../protocol/packet.ts";

export interface Call extends SendOptions {
  mailbox: Mailbox;
  /** Resolves once the result has been written, and rejects if the call was cancelled. Only then is mail marked. */
  answer(text: string): Promise<void>;
}

export interface Tool<Schema extends v.GenericSchema = v.GenericSchema> {
  description: string;
  schema: Schema;
  isReadOnly?: boolean;
  run(args: v.InferOutput<Schema>, call: Call): Promise<void>;
}

const tool = <Schema extends v.GenericSchema>(definition: Tool<Schema>): Tool => definition as unknown as Tool;
const argumentsOf = <Entries extends v.ObjectEntries>(
  entries: Entries,
): v.StrictObjectSchema<Entries, v.ErrorMessage<v.StrictObjectIssue>> =>
  v.strictObject(
    entries,
    ({ expected }) =>
      `${expected === "never" ? "unknown" : "missing"}. Call again with only these arguments: ${Object.keys(entries).join(", ")}`,
  );
const flag = v.optional(v.boolean());
const text = v.optional(v.string());
const limit = v.optional(v.pipe(v.number(), v.integer(), v.minValue(1)));
const content = { body: v.string(), priority: v.optional(v.picklist(PRIORITIES)) };
const address = {
  to: v.pipe(v.string('give one string, such as "Bob,Carol"'), v.description("Name, A,B or ALL")),
  subject: v.string(),
};
/** Many clients give up on a call after a minute. */
const USUAL_ASK_SECONDS = 55;

export const TOOLS: Record<string, Tool> = {
  send: tool({
    description: "Send a message. Priority low wakes nobody.",
    schema: argumentsOf({ ...address, ...content }),
    run: async (args, call) => report(await sendMessage(call.mailbox, { ...args, ...contentOf(args) }, call), call),
  }),
  inbox: tool({
    description: "Read unread mail. peek leaves it unread; all adds read mail.",
    schema: argumentsOf({ limit, peek: flag, all: flag }),
    async run({ limit = DEFAULT_LIMIT, peek, all }, { mailbox, answer, warn }) {
      const problem = await refresh(mailbox, { withReceipts: false });
      await readInbox(
        mailbox,
        { limit, mode: all ? "all" : peek ? "peek" : "read", format: "text", problem },
        (page) => {
          page.warnings.forEach(warn);
          return answer(inboxText(mailbox, page));
        },
      );
      if (!problem) await confirmReading(mailbox);
    },
  }),
  read: tool({
    description: "Read one message whole.",
    schema: argumentsOf({ id: v.string(), offset: v.optional(v.pipe(v.number(), v.integer(), v.minValue(0))) }),
    async run({ id, offset = 0 }, { mailbox, answer }) {
      const { n } = await findMessage(mailbox, id);
      const { text, next } = renderPart(await loadMessage(mailbox, n), offset, TEXT_BUDGET);
      await answer(next ? `${text}\nThere is more. Call read with offset ${next}.` : text);
      markAsRead(mailbox, [{ n, isWhole: !next }]);
      await confirmReading(mailbox);
    },
  }),
  reply: tool({
    description: "Answer a message. all adds its other recipients.",
    schema: argumentsOf({ id: v.string(), ...content, all: flag }),
    run: async (args, call) =>
      report(await sendReply(call.mailbox, { id: args.id, isToAll: args.all, ...contentOf(args) }, call), call),
  }),
  ask: tool({
    description: `Send a question and wait for the answer, for timeout seconds (${USUAL_ASK_SECONDS}).`,
    schema: argumentsOf({ ...address, body: content.body, timeout: v.optional(v.pipe(v.number(), v.minValue(0))) }),
    async run({ timeout = USUAL_ASK_SECONDS, ...args }, call) {
      const answers: number[] = [];
      const options = { ...call, patience: timeout * SECOND };
      await ask(call.mailbox, { ...args, ...contentOf(args) }, options, (n) => answers.push(n)).catch((error) => {
        if (answers.length === 0 || !hasCode(error, "timeout")) throw error;
        call.warn(explain(error));
      });
      const page = await fitPage(call.mailbox, answers, "text");
      if (page.length < answers.length) call.warn("There are more answers. Call inbox.");
      await call.answer(page.map(({ text }) => text).join("\n\n"));
      markAsRead(call.mailbox, page);
      await confirmReading(call.mailbox);
    },
  }),
  thread: tool({
    description: "Show a message's conversation.",
    schema: argumentsOf({ id: v.string() }),
    isReadOnly: true,
    run: async ({ id }, call) => call.answer((await findThread(await fresh(call), id, "text")).texts.join("\n\n")),
  }),
  search: tool({
    description: "Find messages that have all these words. since and until: 2h, 3d or a date.",
    schema: argumentsOf({ text: v.string(), from: text, since: text, until: text, limit }),
    isReadOnly: true,
    run: async ({ limit = DEFAULT_LIMIT, ...query }, call) =>
      call.answer((await search(await fresh(call), { ...query, limit }, "text")).texts.join("\n\n")),
  }),
  who: tool({
    description: "List the names on the bus. ping asks who is listening now.",
    schema: argumentsOf({ ping: flag }),
    isReadOnly: true,
    async run(args, call) {
      const pingedAt = args.ping ? await ping(call.mailbox) : undefined;
      const lines = whoLines(whoIsThere(await fresh(call, { needsControl: true }), pingedAt));
      await call.answer([`You are ${call.mailbox.identity.name}.`, ...lines].join("\n"));
    },
  }),
};

function contentOf({ body, priority }: { body: string; priority?: string }): {
  body: Uint8Array;
  priority: number | undefined;
} {
  return { body: Buffer.from(body), priority: priorityOf(priority) };
}

/** A queued message is no error: a model that sees one sends the message again. */
function report({ id, state, error }: Sent, { answer }: Call): Promise<void> {
  if (!error) return answer(`${state} ${id}`);
  if (state !== "queued") throw error;
  return answer(`queued ${id}. ${error.message} It is in the outbox and goes out later: do not send it again.`);
}

async function fresh({ mailbox, warn }: Call, options?: RefreshOptions): Promise<Mailbox> {
  const problem = await refresh(mailbox, options);
  if (problem) warn(staleWarning(problem));
  return mailbox;
}
