import { BusError } from "../../base/error.ts";

export function isLoopback(url: string): boolean {
  return /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

/** Tailscale's ranges and names. Its links are encrypted, so plain HTTP is safe on them. */
export function isTailscaleAddress(host: string): boolean {
  return /^100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7])\.\d+\.\d+$|^\[fd7a:115c:a1e0:|\.ts\.net$/.test(host);
}

export function isInTheClear(url: string): boolean {
  return url.startsWith("http:") && !isLoopback(url) && !isTailscaleAddress(new URL(url).hostname);
}

export function refuseClearText(url: string, isAllowed: boolean | undefined): void {
  if (isAllowed || !isInTheClear(url)) return;
  const next = "Use HTTPS or a Tailscale address. On a network that you trust, give --allow-http.";
  throw new BusError("usage", `${url} is plain HTTP, so anyone on the way could read the token and all mail.`, next);
}
