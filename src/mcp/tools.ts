import * as v from "valibot";
import { SECOND } from "../base/time.ts";
import type { Client } from "../client/client.ts";
import { USUAL_PING_TIME, whoLines } from "../client/who.ts";
import { DEFAULT_LIMIT } from "../inbox/inbox.ts";
import type { SendingOptions, Sent } from "../outbox/see-published.ts";
import type { Size } from "../output/message.ts";
import { fits, roomAfter } from "../output/message.ts";
import { count } from "../output/words.ts";
import { PRIORITIES, priorityOf } from "../protocol/packet.ts";

export interface Call {
  client: Client;
  room: Size;
  options: SendingOptions;
  warn(text: string): void;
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
    run: async (args, call) => report(await call.client.send({ ...args, ...contentOf(args) }, call.options), call),
  }),
  inbox: tool({
    description: "Read unread mail. peek leaves it unread; all adds read mail.",
    schema: argumentsOf({ limit, peek: flag, all: flag }),
    run: ({ limit = DEFAULT_LIMIT, peek, all }, { client, answer, warn }) =>
      client.inbox({ limit, mode: all ? "all" : peek ? "peek" : "read", format: "text" }, (page) => {
        page.warnings.forEach(warn);
        return answer(page.text);
      }),
  }),
  read: tool({
    description: "Read one message whole.",
    schema: argumentsOf({ id: v.string(), offset: v.optional(v.pipe(v.number(), v.integer(), v.minValue(0))) }),
    run: ({ id, offset }, { client, answer }) =>
      client.read(id, { format: "text", offset }, ({ text, next }) =>
        answer(next ? `${text}\nThere is more. Call read with offset ${next}.` : text),
      ),
  }),
  reply: tool({
    description: "Answer a message. all adds its other recipients.",
    schema: argumentsOf({ id: v.string(), ...content, all: flag }),
    run: async (args, call) =>
      report(await call.client.reply({ id: args.id, isToAll: args.all, ...contentOf(args) }, call.options), call),
  }),
  ask: tool({
    description: `Send a question and wait for the answer, for timeout seconds (${USUAL_ASK_SECONDS}).`,
    schema: argumentsOf({ ...address, body: content.body, timeout: v.optional(v.pipe(v.number(), v.minValue(0))) }),
    run: ({ timeout = USUAL_ASK_SECONDS, ...args }, { client, options, answer }) =>
      client.askAtOnce({ ...args, ...contentOf(args) }, { ...options, timeout: timeout * SECOND }, answer),
  }),
  thread: tool({
    description: "Show a message's conversation.",
    schema: argumentsOf({ id: v.string() }),
    isReadOnly: true,
    run: async ({ id }, call) => call.answer((await call.client.thread(id, "text")).texts.join("\n\n")),
  }),
  search: tool({
    description: "Find messages that have all these words. since and until: 2h, 3d or a date.",
    schema: argumentsOf({ text: v.string(), from: text, since: text, until: text, limit }),
    isReadOnly: true,
    run: async ({ limit = DEFAULT_LIMIT, ...query }, call) =>
      call.answer((await call.client.search({ ...query, limit }, "text")).texts.join("\n\n")),
  }),
  who: tool({
    description: "List the names on the bus. ping asks who is listening now.",
    schema: argumentsOf({ ping: flag }),
    isReadOnly: true,
    async run({ ping }, { client, room, answer }) {
      const lines = whoLines(await client.who(ping ? USUAL_PING_TIME : undefined), Date.now());
      let left = roomAfter(room, " ".repeat(1000));
      const shown = lines.filter((line) => {
        left = roomAfter(left, line);
        return fits("", left);
      });
      const rest =
        lines.length > shown.length ? [`${count(lines.length - shown.length, "name")} seen earlier left out.`] : [];
      await answer([`You are ${client.name}.`, ...shown, ...rest].join("\n"));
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
