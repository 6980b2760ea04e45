import { onCleanup } from "./scratch.ts";

/** Stands in front of a server from `startNtfy`, and notes the Authorization header of each request. */
export function observe(server, options = {}) {
  const seen = [];
  const front = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    ...options,
    async fetch(request) {
      const { method, headers } = request;
      const { pathname, search } = new URL(request.url);
      seen.push(headers.get("authorization"));
      const body = method === "GET" ? undefined : await request.bytes();
      const passed = fetch(server.url + pathname + search, { method, headers, body, decompress: false, proxy: false });
      return passed.catch(() => new Response(null, { status: 502 }));
    },
  });
  onCleanup(() => void front.stop(true));
  return {
    ...server,
    url: front.url.origin,
    port: front.port,
    seen,
    secrets: () => [...new Set(seen.filter(Boolean))],
  };
}
