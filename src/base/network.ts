/** What decides how a process reaches a server. Services and harnesses are given these as the shell had them. */
export const CA_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_USE_SYSTEM_CA"];
export const PROXY_VARIABLES = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"].flatMap((name) => [
  name,
  name.toUpperCase(),
]);

export interface HttpProxy {
  url: URL;
  /** The variable that names it. */
  variable: string;
}

export function isLoopback(url: string): boolean {
  const host = new URL(url).hostname;
  return /^(?:localhost\.?|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f[\da-f]{2}:[\da-f]+\])$/.test(host);
}

/** Tailscale's ranges and names. Its links are encrypted, so plain HTTP is safe on them. */
export function isTailscaleAddress(host: string): boolean {
  return /^100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7])\.\d+\.\d+$|^\[fd7a:115c:a1e0:|\.ts\.net\.?$/.test(host);
}

export function isInTheClear(url: string): boolean {
  return url.startsWith("http:") && !isPrivate(url);
}

/** The proxy for a request, or nothing to go direct. A proxy can read plain HTTP, so credentials go round it. */
export function proxyFor(address: string, hasCredentials: boolean): HttpProxy | undefined {
  const { protocol, hostname, host } = new URL(address);
  if (isPrivate(address) || (hasCredentials && protocol === "http:")) return undefined;
  // Bun applies no_proxy too. It is read here so that an error does not name a proxy that was not used.
  const exempt = (process.env.no_proxy || process.env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  const covers = (entry: string): boolean =>
    entry === "*" || [hostname, host].some((name) => `.${name}`.endsWith(`.${entry.replace(/^\*?\./, "")}`));
  if (exempt.some((entry) => entry !== "" && covers(entry))) return undefined;
  const variable = [`${protocol.slice(0, -1)}_proxy`, "all_proxy"]
    .flatMap((name) => [name, name.toUpperCase()])
    .find((name) => process.env[name]);
  const url = variable && proxyUrl(process.env[variable] ?? "");
  return url && /^https?:$/.test(url.protocol) ? { url, variable } : undefined;
}

/** As with curl, the scheme may be left out. */
export function proxyUrl(value: string): URL | null {
  return URL.parse(value.includes("://") ? value : `http://${value}`);
}

export function withoutLogin(url: URL): string {
  return `${url.protocol}//${url.host}`;
}

function isPrivate(url: string): boolean {
  return isLoopback(url) || isTailscaleAddress(new URL(url).hostname);
}
