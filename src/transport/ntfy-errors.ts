import * as v from "valibot";
import { BusError, codeOf } from "../base/error.ts";
import { type HttpProxy, withoutLogin } from "../base/network.ts";
import { oneLine } from "../output/quote.ts";

const CHECK_ENDPOINT = "Set `endpoint` in the config to the ntfy server's own address, with no topic in it.";
export const CHECK_CREDENTIALS = "Correct the password or token. `ntfy-bus doctor` says where it is read from.";

const refusalSchema = v.object({ code: v.number(), error: v.optional(v.string()) });

/** Decides by status and numeric code, since the wording changes between releases. */
export function responseError(endpoint: string, response: Response, body: unknown, proxy?: HttpProxy): BusError {
  const { status } = response;
  // ntfy's refusals carry a code that begins with the status. Any other answer comes from something on the way.
  const isNtfys = v.is(refusalSchema, body) && Math.floor(body.code / 100) === status;
  const { code, error } = isNtfys ? body : {};
  const said = typeof error === "string" ? `: ${oneLine(error, 120)}` : "";
  const answer = `HTTP ${status}${typeof code === "number" ? `, code ${code}` : ""}${said}`;
  if (status >= 300 && status < 400) {
    const target = oneLine(response.headers.get("location") ?? "elsewhere");
    return new BusError(
      "foreign",
      `${endpoint} redirects to ${target}, and redirects are not followed.`,
      CHECK_ENDPOINT,
    );
  }
  if (status === 401 && !isNtfys) return notNtfy(endpoint, `a proxy refused the credentials with ${answer}`);
  if (status === 401) {
    return new BusError("unauthorized", `${endpoint} refused the credentials (HTTP 401).`, CHECK_CREDENTIALS);
  }
  // A sandbox's proxy answers so.
  if ((status === 403 || status === 407) && code === undefined)
    return unreachable(endpoint, `a proxy answered ${answer}`, proxy);
  if (status === 403) {
    const next =
      "Check `topic` and `auth_env` in the config, or have the server's operator grant access (`ntfy access`).";
    return new BusError("denied", `${endpoint} denied access to the topic (HTTP 403).`, next);
  }
  if (code === 42908) {
    return new BusError("parked", `${endpoint} takes no more messages today.`, "Its daily limit resets at 00:00 UTC.");
  }
  if (code === 42905) {
    return new BusError(
      "parked",
      `${endpoint} serves no more data today.`,
      "Raise its daily bandwidth limit, or wait.",
    );
  }
  if (code === 42909) {
    const next = "Find what uses wrong credentials on this address. The lock lifts within minutes once that stops.";
    return new BusError("parked", `${endpoint} has locked this address out after too many failed logins.`, next);
  }
  if (status === 429) {
    return new BusError("throttled", `${endpoint} is limiting requests (${answer}).`, "Wait, or raise its limits.");
  }
  if (status >= 500 || status === 408) return unreachable(endpoint, answer, proxy);
  if (proxy && typeof code !== "number") return unreachable(endpoint, answer, proxy);
  if (!isNtfys) return notNtfy(endpoint, answer);
  if (status === 404)
    return new BusError("refused", `${endpoint} has no such topic or file (${answer}).`, CHECK_ENDPOINT);
  return new BusError("refused", `${endpoint} refused the request (${answer}).`, "Check the server's limits and log.");
}

export function notNtfy(endpoint: string, detail: string): BusError {
  return new BusError("foreign", `${endpoint} does not answer as an ntfy server does (${detail}).`, CHECK_ENDPOINT);
}

/** `error` is what `fetch` threw, or nothing if the time ran out. */
export function connectionError(endpoint: string, error: unknown, proxy?: HttpProxy): BusError {
  const code = codeOf(error);
  if (!/CERT|SELF_SIGNED|UNABLE_TO_(?:VERIFY|GET_ISSUER)|INVALID_CA|HOSTNAME_MISMATCH/.test(code)) {
    const status = code === "ERR_PROXY_TUNNEL" && (error as { status?: number }).status;
    return unreachable(
      endpoint,
      status ? `the proxy answered HTTP ${status}` : error ? code : "no answer in time",
      proxy,
    );
  }
  let next = "If a private CA signed it, set NODE_EXTRA_CA_CERTS to that CA's file, then run `ntfy-bus setup`.";
  if (/EXPIRED|NOT_YET/.test(code)) next = "Renew the certificate, or correct this host's clock.";
  if (/ALTNAME|HOSTNAME/.test(code)) next = "Use the name that the certificate is for.";
  return new BusError("unreachable", `The certificate of ${endpoint}${via(proxy)} is not trusted (${code}).`, next);
}

export function unreachable(endpoint: string, detail: string, proxy?: HttpProxy): BusError {
  const next = proxy
    ? "Check the proxy and the server. To go direct, add the server's name to no_proxy."
    : "Check that the server is running and that this host can reach it.";
  return new BusError("unreachable", `Cannot reach ${endpoint}${via(proxy)} (${detail}).`, next);
}

function via(proxy: HttpProxy | undefined): string {
  return proxy ? ` through the proxy ${withoutLogin(proxy.url)} that ${proxy.variable} names` : "";
}
