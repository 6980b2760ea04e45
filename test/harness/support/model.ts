import { onCleanup, until } from "../../support/scratch.ts";

/**
 * A model API on loopback, speaking Anthropic Messages and OpenAI Responses. `model.policy` gets what is new in a
 * request of the agent loop, and gives `{ text }` or `{ tool, input }`, or nothing for "ok".
 */
export function startModel(policy = () => undefined, hostname = "127.0.0.1") {
  let count = 0;
  const server = Bun.serve({
    hostname,
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const at = performance.now();
      const { pathname } = new URL(request.url);
      if (pathname.endsWith("/count_tokens")) return Response.json({ input_tokens: 10 });
      if (!/\/(?:messages|responses)$/.test(pathname)) return Response.json({}, { status: 404 });
      const body = await request.json();
      const id = ++count;
      model.total++;
      const isLoop = body.tools?.length > 0 || body.input?.some?.((item) => item.tools);
      const news = newsIn(body.messages ?? body.input);
      if (isLoop) model.requests.push({ at, news, body });
      const step = (isLoop && (await model.policy(news, body))) || { text: "ok" };
      return pathname.endsWith("/responses") ? asResponses(step, id) : asMessages(step, id, body);
    },
  });
  onCleanup(() => server.stop(true));
  const model = {
    url: server.url.origin,
    policy,
    /** Requests of the agent loop. `total` counts side requests, such as for a title, too. */
    requests: [],
    total: 0,
    heard: (text) => model.requests.filter(({ news }) => news.includes(text)),
    /** Waits for a request that brings this text, and gives it. */
    hears(text, timeout = 30_000) {
      const describe = () =>
        `the model to hear ${text}, not:\n${model.requests.map(({ news }) => news.slice(0, 700)).join("\n--\n")}\n${model.screen?.()}`;
      return until(describe, () => model.heard(text)[0], timeout);
    },
  };
  return model;
}

/** The text that has been added since the model last spoke. */
function newsIn(items) {
  const isOwn = ({ role, type }) => role === "assistant" || type === "function_call";
  const texts = (value) => {
    if (typeof value === "string") return [value];
    if (Array.isArray(value)) return value.flatMap(texts);
    return value ? texts(value.text ?? value.content ?? value.output) : [];
  };
  return texts(items.slice(items.findLastIndex(isOwn) + 1)).join("\n");
}

function events(list) {
  const text = list.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  return new Response(text, { headers: { "content-type": "text/event-stream" } });
}

function asResponses({ text, tool, namespace, input }, id) {
  const item = tool
    ? { type: "function_call", call_id: `call_${id}`, name: tool, namespace, arguments: JSON.stringify(input) }
    : { type: "message", role: "assistant", id: `msg_${id}`, content: [{ type: "output_text", text }] };
  const response = { id: `resp_${id}`, usage: { input_tokens: 10, output_tokens: 1, total_tokens: 11 } };
  return events([
    { type: "response.created", response },
    { type: "response.output_item.done", item },
    { type: "response.completed", response },
  ]);
}

function asMessages({ text, tool, input }, id, { model, stream }) {
  const block = tool ? { type: "tool_use", id: `toolu_${id}`, name: tool, input } : { type: "text", text };
  const stop_reason = tool ? "tool_use" : "end_turn";
  const usage = { input_tokens: 10, output_tokens: 1 };
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model, stop_sequence: null, usage };
  if (!stream) return Response.json({ ...message, content: [block], stop_reason });
  const delta = tool ? { type: "input_json_delta", partial_json: JSON.stringify(input) } : { type: "text_delta", text };
  return events([
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    { type: "content_block_start", index: 0, content_block: { ...block, ...(tool ? { input: {} } : { text: "" }) } },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage },
    { type: "message_stop" },
  ]);
}
