import { connect, createServer } from "node:net";
import { onCleanup } from "./scratch.ts";

/**
 * A TCP proxy in front of a server from `startNtfy`. `fault` is asked once for each request, with its kind
 * (`publish`, `poll` or `stream`), and gives what to do to it:
 * `{ truncate: true }` ends an upload halfway; `{ cutAfter: N }` drops the connection after N bytes of the answer;
 * `{ stall: MS }` holds the answer back that long, and `Infinity` buffers it for ever.
 */
export async function startProxy(server, fault = () => undefined) {
  const connections = new Set();
  const listener = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: server.port, host: "127.0.0.1", noDelay: true, allowHalfOpen: true });
    const connection = { client, upstream, plan: {}, passed: 0 };
    const close = () => {
      connections.delete(connection);
      client.destroy();
      upstream.destroy();
    };
    connections.add(connection);
    client.on("error", close).on("close", close);
    upstream.on("error", close).on("end", () => client.end());
    client.on("data", (data) => {
      const line = /^(GET|POST) (\S+) HTTP/.exec(data.toString("latin1", 0, 500));
      if (line) begin(connection, line[1] === "POST" ? "publish" : line[2].endsWith("/json") ? "stream" : "poll");
      const bodyAt = line ? data.indexOf("\r\n\r\n") + 4 : 0;
      if (!connection.plan.truncate || bodyAt >= data.length) return void upstream.write(data);
      upstream.end(data.subarray(0, bodyAt + Math.floor((data.length - bodyAt) / 2)));
    });
    upstream.on("data", (data) => {
      const room = (connection.plan.cutAfter ?? Number.POSITIVE_INFINITY) - connection.passed;
      connection.passed += data.length;
      if (data.length <= room) client.write(data);
      else if (room >= 0) client.end(data.subarray(0, room));
    });
  });
  function begin(connection, kind) {
    Object.assign(connection, { kind, plan: proxy.fault(kind) ?? {}, passed: 0 });
    proxy.requests.push(kind);
    const { stall } = connection.plan;
    if (stall) connection.upstream.pause();
    if (Number.isFinite(stall)) setTimeout(() => connection.upstream.resume(), stall);
  }
  await new Promise((resolve) => listener.listen(0, "127.0.0.1", resolve));
  const proxy = {
    url: `http://127.0.0.1:${listener.address().port}`,
    token: server.token,
    fault,
    /** The kind of each request so far. */
    requests: [],
    /** The connections that are open now stay open, but nothing more comes through them. */
    silence() {
      for (const { upstream } of connections) upstream.pause();
    },
    cutAll() {
      for (const { client } of connections) client.destroy();
    },
  };
  onCleanup(() => {
    proxy.cutAll();
    listener.close();
  });
  return proxy;
}
