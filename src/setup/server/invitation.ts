import * as v from "valibot";
import { BusError } from "../../base/error.ts";
import { normalEndpoint, TOPIC_PATTERN } from "../../config/endpoint.ts";
import { isName } from "../../protocol/names.ts";
import { hexDigest, parseJson } from "../../protocol/packet.ts";
import { TOKEN_PATTERN } from "../identity/token.ts";

const invitationSchema = v.object({
  endpoint: v.pipe(v.string(), v.transform(normalEndpoint), v.string(), v.startsWith("http")),
  topic: v.pipe(v.string(), v.regex(TOPIC_PATTERN)),
  name: v.pipe(v.string(), v.check(isName)),
  token: v.pipe(v.string(), v.regex(TOKEN_PATTERN)),
});

export type Invitation = v.InferOutput<typeof invitationSchema>;

const checksum = (payload: string): string => hexDigest(payload, 8);

export function formatCode(invitation: Invitation): string {
  const payload = Buffer.from(JSON.stringify(invitation)).toString("base64url");
  return `bus1.${payload}.${checksum(payload)}`;
}

/** Finds the code in whatever was pasted. Wrapping and quoting only add characters that no code has. */
export function parseCode(text: string): Invitation {
  const found = new Map(codesIn(text).map((invitation) => [JSON.stringify(invitation), invitation]));
  const [invitation] = found.values();
  if (invitation && found.size === 1) return invitation;
  if (invitation)
    throw new BusError("usage", `That text holds ${found.size} codes.`, "Nothing was written. Paste only one.");
  const next = "Nothing was written. Copy the whole line that `ntfy-bus invite NAME` prints.";
  throw new BusError("usage", "That code is cut short, mistyped or empty.", next);
}

/** Whether a code has begun and ended, be it good or not. */
export function hasWholeCode(text: string): boolean {
  return candidatesIn(text).length > 0;
}

function candidatesIn(text: string): RegExpExecArray[] {
  return [
    ...Bun.stripANSI(text)
      .replace(/[^\w.-]+/g, "")
      .matchAll(/[Bb]us1\.([\w-]{1,4000})\.([\da-f]{8})/g),
  ];
}

function codesIn(text: string): Invitation[] {
  return candidatesIn(text).flatMap(([, payload = "", sum]) => {
    const result = v.safeParse(invitationSchema, parseJson(Buffer.from(payload, "base64url").toString()));
    return sum === checksum(payload) && result.success ? [result.output] : [];
  });
}
