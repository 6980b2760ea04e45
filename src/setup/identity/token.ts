import * as v from "valibot";
import { BusError } from "../../base/error.ts";
import { loadCredentials } from "../../config/credentials.ts";
import { LOCAL_ENDPOINT } from "../../config/endpoint.ts";
import type { Identity } from "../../config/identity.ts";
import { readJson, request } from "../../transport/ntfy-http.ts";
import { REQUEST_TIMEOUT } from "../../transport/transport.ts";
import { plainServer } from "./access.ts";

export const TOKEN_PATTERN = /^tk_\w{29}$/;
export const tokenSchema = v.object({ token: v.pipe(v.string(), v.regex(TOKEN_PATTERN)) });
export const PASSWORD_COST = "The server checks a password at every request, which takes about 70 ms.";

export async function usesPassword({ bus }: Identity): Promise<boolean> {
  if (bus.endpoint === LOCAL_ENDPOINT) return false;
  const authorization = (await loadCredentials(bus).catch(() => undefined))?.authorization ?? "";
  // A token can also travel as the password of an empty user.
  return authorization.startsWith("Basic ") && !atob(authorization.slice("Basic ".length)).startsWith(":");
}

/** ntfy keeps 60 tokens for a user and drops the oldest, so this is done once and stored. */
export async function mintToken(identity: Identity): Promise<string> {
  const server = plainServer(identity);
  const call = { method: "POST", body: JSON.stringify({ label: "ntfy-bus", expires: 0 }), timeout: REQUEST_TIMEOUT };
  const answer = await readJson(await request(server, "/v1/account/token", call));
  if (v.is(tokenSchema, answer)) return answer.token;
  throw new BusError("refused", `${server.endpoint} gave no token.`, "Keep the password: leave out --swap-password.");
}
