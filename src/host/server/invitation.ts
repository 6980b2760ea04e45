import * as v from "valibot";
import { BusError } from "../../base/error.ts";
import { normalEndpoint, TOPIC_PATTERN } from "../../config/endpoint.ts";
import { isName } from "../../protocol/names.ts";
import { hexDigest, parseJson } from "../../protocol/packet.ts";
import { TOKEN_PATTERN } from "../token.ts";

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

/** Takes a code as it is pasted: wrapped over lines, or between quotes. */
export function parseCode(text: string): Invitation {
  const [, payload = "", sum] = /^bus1\.([\w-]+)\.(\w+)$/.exec(text.replace(/[\s"'`“”‘’]/g, "")) ?? [];
  const result = v.safeParse(invitationSchema, parseJson(Buffer.from(payload, "base64url").toString()));
  if (sum === checksum(payload) && result.success) return result.output;
  const next = "Nothing was written. Copy the whole line that `ntfy-bus invite NAME` prints.";
  throw new BusError("usage", "That code is cut short, mistyped or empty.", next);
}
