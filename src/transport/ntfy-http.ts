import { systemClock } from "../base/clock.ts";
import { BusError } from "../base/error.ts";
import type { HttpProxy } from "../base/network.ts";
import { retryDelay } from "../base/retry.ts";
import { proxyWithLogin } from "../config/credentials.ts";
import { readBody } from "../protocol/body.ts";
import { parseJson } from "../protocol/packet.ts";
import { connectionError, responseError } from "./ntfy-errors.ts";
import type { Server } from "./transport.ts";

export interface Call {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  /** How long the server may stay silent, before its headers or between two chunks. */
  timeout: number;
  signal?: AbortSignal;
}

export interface Answer {
  headers: Headers;
  chunks: AsyncIterable<Uint8Array>;
}

/** ntfy denies valid credentials now and then, when requests from one address overlap. */
const DENIAL_RETRIES = 3;

/** One request that ended in a 2xx. Anything else is thrown as a `BusError`. */
export async function request(server: Server, path: string, call: Call): Promise<Answer> {
  for (let denials = 0; ; denials++) {
    const { response, chunks, proxy } = await open(server, path, call);
    const error = response.ok ? undefined : responseError(server.endpoint, response, await readJson({ chunks }), proxy);
    if (!error) return { headers: response.headers, chunks };
    if (error.code !== "denied" || denials === DENIAL_RETRIES) throw error;
    await systemClock.sleep(retryDelay("unreachable", denials, Math.random()) / 2, call.signal);
  }
}

export async function readJson({ chunks }: Pick<Answer, "chunks">): Promise<unknown> {
  return parseJson((await readBody(chunks))?.toString() ?? "");
}

async function open(
  server: Server,
  path: string,
  call: Call,
): Promise<{ response: Response; proxy?: HttpProxy } & Pick<Answer, "chunks">> {
  const authorization = await server.authorize();
  const proxy = proxyWithLogin(server.endpoint, authorization !== undefined);
  const silence = new AbortController();
  // Only time spent waiting for the server counts, not the time that we take over a chunk.
  const inTime = async <Result>(step: Promise<Result>): Promise<Result> => {
    const timer = setTimeout(() => silence.abort(), Math.min(call.timeout, 2 ** 31 - 1));
    try {
      return await step;
    } catch (error) {
      if (error instanceof BusError) throw error;
      const isSilent = silence.signal.aborted || call.signal?.aborted;
      throw connectionError(server.endpoint, isSilent ? undefined : error, proxy);
    } finally {
      clearTimeout(timer);
    }
  };
  const response = await inTime(
    fetch(server.endpoint + path, {
      method: call.method,
      headers: authorization ? { ...call.headers, authorization } : call.headers,
      body: call.body,
      proxy: proxy?.url.href ?? false,
      // A pooled connection may have died in silence, which is often the very reason for a new stream or poll.
      keepalive: call.method === "POST",
      // A POST that follows a redirect becomes a GET, which stores nothing and answers 200.
      redirect: "manual",
      signal: call.signal ? AbortSignal.any([call.signal, silence.signal]) : silence.signal,
    }),
  );
  async function* chunks(): AsyncGenerator<Uint8Array> {
    const reader = response.body?.getReader();
    let isDone = false;
    try {
      while (reader) {
        const { done, value } = await inTime(reader.read());
        isDone = done;
        if (done) return;
        yield value;
      }
    } finally {
      if (!isDone) silence.abort();
    }
  }
  return { response, proxy, chunks: chunks() };
}
