import { BusError } from "../base/error.ts";
import { DAY } from "../base/time.ts";
import { MAX_BODY_BYTES, readBody } from "../protocol/body.ts";
import { DEFAULT_PRIORITY, type Draft, isPacket, type Packet, parseJson } from "../protocol/packet.ts";
import { notNtfy, unreachable } from "./ntfy-errors.ts";
import { type Answer, readJson, request } from "./ntfy-http.ts";
import type { PollRequest, Server, Sink, StreamHandlers, Transport } from "./transport.ts";
import { REQUEST_TIMEOUT } from "./transport.ts";

const SLICE_BYTES = 256 * 1024;
const BATCH_PACKETS = 1000;

export function ntfyTransport(server: Server): Transport {
  return {
    publish: (draft, signal) => publish(server, draft, signal),
    poll: (poll, sink) => replay(server, poll, sink),
    stream: (topics, handlers, signal) => stream(server, topics, handlers, signal),
    download: (url, signal) => download(server, url, signal),
  };
}

async function publish(server: Server, draft: Draft, signal?: AbortSignal): Promise<Packet> {
  const headers: Record<string, string> = {
    // Always encoded: fetch throws on an arrow, and silently garbles an accent.
    "x-title": `=?UTF-8?B?${Buffer.from(draft.title).toString("base64")}?=`,
    "x-tags": draft.tags.join(","),
  };
  if (draft.priority !== DEFAULT_PRIORITY) headers["x-priority"] = String(draft.priority);
  const call = { method: "POST", headers, body: draft.message, timeout: REQUEST_TIMEOUT, signal };
  const answer = await request(server, `/${draft.topic}`, call);
  const echo = await readJson(answer);
  if (!isPacket(echo) && answer.headers.get("content-type")?.includes("json") && echo === undefined) {
    throw unreachable(server.endpoint, "its answer was cut short");
  }
  if (!isPacket(echo)) throw notNtfy(server.endpoint, "it did not echo the message");
  if (echo.topic !== draft.topic) throw notNtfy(server.endpoint, "it took part of the address for the topic");
  const isSame = echo.title === draft.title && String(echo.tags) === String(draft.tags);
  if (isSame && echo.message === draft.message) return echo;
  if (isSame && !echo.attachment) throw unreachable(server.endpoint, "the upload was cut short");
  const next = "Check that no proxy rewrites requests, and that the server's message-size-limit is 4k or more.";
  throw new BusError("refused", `${server.endpoint} stored something other than what was sent.`, next);
}

async function replay(server: Server, poll: PollRequest, sink: Sink): Promise<{ isTruncated: boolean }> {
  const query = new URLSearchParams({
    poll: "1",
    ...(poll.withScheduled && { sched: "1" }),
    since: poll.since,
    ...poll.filter,
  });
  const answer = await request(server, `/${poll.topic}/json?${query}`, poll);
  const serverNow = Date.parse(answer.headers.get("date") ?? "") || undefined;
  // ntfy flushes line by line, and a transaction for each would cost more than the work.
  const batch: Packet[] = [];
  const flush = async (): Promise<void> => sink(batch.splice(0), serverNow);
  try {
    for await (const events of readEvents(server, answer)) {
      if (batch.push(...events.filter(isPacket)) >= BATCH_PACKETS) await flush();
    }
  } finally {
    await flush();
  }
  return { isTruncated: answer.headers.has("x-messages-truncated") };
}

async function stream(server: Server, topics: string[], handlers: StreamHandlers, signal: AbortSignal): Promise<void> {
  // The caller watches for silence, as it knows the server's keepalive.
  const answer = await request(server, `/${topics.join(",")}/json`, { timeout: DAY, signal });
  for await (const events of readEvents(server, answer)) {
    if (events.some(({ event }) => event === "open")) handlers.onOpen();
    if (events.some(({ event }) => event === "keepalive")) handlers.onKeepalive();
    const packets = events.filter(isPacket);
    if (packets.length > 0) await handlers.onPackets(packets);
  }
  throw unreachable(server.endpoint, "it ended the stream");
}

async function* readEvents(server: Server, answer: Answer): AsyncGenerator<{ event?: unknown }[]> {
  const type = answer.headers.get("content-type") ?? "no content type";
  if (!type.includes("ndjson")) throw notNtfy(server.endpoint, `it sent ${type}`);
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of inSlices(answer.chunks)) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    if (rest.length > 8 * MAX_BODY_BYTES) throw notNtfy(server.endpoint, "it sent an endless line");
    const events = lines.filter(Boolean).map((line) => (parseJson(line) ?? {}) as { event?: unknown });
    yield events;
    // A failing cache reports itself as a line inside a 200.
    if (events.some(({ event }) => !event)) throw unreachable(server.endpoint, "it reported an error in mid-answer");
  }
  if (rest) throw unreachable(server.endpoint, "its answer was cut short");
}

/** A fast server can hand over megabytes at once. Slices keep each batch, and its transaction, small. */
async function* inSlices(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; start += SLICE_BYTES) yield chunk.subarray(start, start + SLICE_BYTES);
  }
}

async function download(server: Server, url: string, signal?: AbortSignal): Promise<Uint8Array> {
  // A sender can attach any URL, so only this server's own files are fetched.
  const [, file] = /^\/(?:.*\/)?file\/([\w-]+(?:\.\w+)?)$/.exec(URL.parse(url)?.pathname ?? "") ?? [];
  if (!file || URL.parse(url)?.origin !== new URL(server.endpoint).origin) {
    throw new BusError("refused", `It is not a file on ${server.endpoint}.`, "Other addresses are never fetched.");
  }
  const body = await readBody((await request(server, `/file/${file}`, { timeout: REQUEST_TIMEOUT, signal })).chunks);
  if (body) return body;
  throw new BusError("refused", "It is larger than 4 MiB.", "Download it yourself, if you trust the sender.");
}
