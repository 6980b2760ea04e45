import * as v from "valibot";
import { isName } from "./names.ts";
import { digest, parseJson } from "./packet.ts";
import type { Tags } from "./tags.ts";
import type { Route } from "./title.ts";
import { formatTitle } from "./title.ts";

// The bodies of control traffic, by the packet's `kind` tag.

const text = v.pipe(v.string(), v.maxLength(100));
const names = v.array(v.pipe(v.string(), v.check(isName)));
const references = v.array(text);

const aboutSchema = v.object({ host: text, harness: v.optional(text), version: text, aliases: v.optional(names) });

const SCHEMAS = {
  /** With empty lists, it only says that its sender is there, and sends receipts. */
  receipt: v.object({
    about: aboutSchema,
    delivered: references,
    read: references,
    /** Messages of which it has only some parts, and which it wants again. */
    lacks: v.optional(references),
    /** Its sender may have missed mail, and asks for whatever it has not confirmed. */
    missed: v.optional(v.boolean()),
  }),
  pong: v.object({ listening: names }),
};

export type About = v.InferOutput<typeof aboutSchema>;
export type ControlBody<Kind extends keyof typeof SCHEMAS> = v.InferOutput<(typeof SCHEMAS)[Kind]>;

export function parseControl<Kind extends keyof typeof SCHEMAS>(
  kind: Kind,
  body: string,
): ControlBody<Kind> | undefined {
  const result = v.safeParse(SCHEMAS[kind], parseJson(body));
  return result.success ? result.output : undefined;
}

/** Of a message's title and whole body. `H` counts only where it will be checked against a joined body. */
export function contentDigest(route: Route, { hash, wholeHash, parts, bulk }: Tags): string {
  return digest(`${formatTitle(route)} ${parts || bulk ? wholeHash : hash}`);
}

/** How a receipt names a message. It covers the signer and the content, so no other message can have it. */
export function referenceTo(publicKey: string | null, id: string, content: string | null): string {
  return digest(`${publicKey} ${id} ${content}`).slice(0, 14);
}
