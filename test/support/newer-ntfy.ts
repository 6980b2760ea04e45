// All that the tests imitate of ntfy releases newer than the one they run. Each names the release that brought it.
import { onCleanup } from "./scratch.ts";

/** 2.28: a replay holds only this much of a topic. */
const REPLAY_CAP = 10 * 1024 * 1024;

const FILTERS = {
  id: (event, value) => event.id === value,
  title: (event, value) => event.title === value,
  message: (event, value) => event.message === value,
  priority: (event, value) => value.split(",").includes(String(event.priority ?? 3)),
  tags: (event, value) => value.split(",").every((tag) => event.tags?.includes(tag)),
};

/** Stands in front of a server from `startNtfy`. `truncated` lists the topic of each replay that it has cut. */
export function newerNtfy(server, { replayCap = REPLAY_CAP } = {}) {
  const truncated = [];
  async function answer(request) {
    const { method, headers, signal } = request;
    const { pathname, searchParams: query } = new URL(request.url);
    const body = method === "GET" ? undefined : await request.bytes();
    const pass = () => fetch(`${server.url}${pathname}?${query}`, { method, headers, body, signal, decompress: false });
    if (!query.has("poll")) {
      if (query.has("since")) throw new Error("The replay cap is not imitated for a stream.");
      return pass();
    }

    // 2.28: the newest are kept, and filters see only those, so no request reaches what is older.
    const filters = [...query].filter(([name]) => name in FILTERS);
    for (const [name] of filters) query.delete(name);
    const replay = await pass();
    if (!replay.ok) return replay;
    const all = (await replay.text()).split("\n").filter(Boolean);
    const kept = newest(all, replayCap);
    const matches = (event) => event.event !== "message" || filters.every(([name, to]) => FILTERS[name](event, to));
    const lines = kept.filter((line) => matches(JSON.parse(line))).map((line) => `${line}\n`);
    const response = new Response(lines.join(""), { headers: { "content-type": replay.headers.get("content-type") } });
    if (kept.length < all.length) {
      response.headers.set("x-messages-truncated", "1");
      truncated.push(pathname.split("/")[1]);
    }
    return response;
  }
  const front = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: answer });
  onCleanup(() => void front.stop(true));
  return { ...server, url: front.url.origin, port: front.port, truncated };
}

function newest(lines, cap) {
  let room = cap;
  const lastLeftOut = lines.findLastIndex((line) => {
    room -= Buffer.byteLength(line);
    return room < 0;
  });
  return lines.slice(lastLeftOut + 1);
}
