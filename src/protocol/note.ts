import * as v from "valibot";
import { isName } from "./names.ts";
import { parseJson } from "./packet.ts";

// The bodies of control traffic, by the packet's `kind` tag.

const text = v.pipe(v.string(), v.maxLength(100));
const names = v.array(v.pipe(v.string(), v.check(isName)));
const ranges = v.optional(v.array(v.strictTuple([v.number(), v.number()])));

const aboutSchema = v.object({ host: text, harness: v.optional(text), version: text, aliases: v.optional(names) });

const SCHEMAS = {
  /** With no streams, it only says that its sender is there, and sends receipts. */
  receipt: v.object({
    about: aboutSchema,
    /** By a sender's counter: which numbers are here unread, and which are read. */
    streams: v.record(v.string(), v.object({ delivered: ranges, read: ranges })),
    /** Its sender may have missed mail, and asks for whatever it has not confirmed. */
    missed: v.optional(v.boolean()),
  }),
  pong: v.object({ listening: names }),
};

export type About = v.InferOutput<typeof aboutSchema>;
export type Note<Kind extends keyof typeof SCHEMAS> = v.InferOutput<(typeof SCHEMAS)[Kind]>;

export function parseNote<Kind extends keyof typeof SCHEMAS>(kind: Kind, body: Buffer): Note<Kind> | undefined {
  const result = v.safeParse(SCHEMAS[kind], parseJson(body.toString()));
  return result.success ? result.output : undefined;
}
