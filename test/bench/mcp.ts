import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { onCleanup } from "../support/scratch.ts";
import { interleave } from "./measure.ts";
import type { Row } from "./row.ts";
import { SEED_SUBJECT, seed } from "./seed.ts";

const HELLO = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "bench", version: "1" } };
const WARM_UP_CALLS = 30;

/** Bare JSON-RPC, so that no client's own work is timed. Each call gives its milliseconds. */
function startServer({ env, cwd }) {
  const child = Bun.spawn([binary(), "mcp"], { env, cwd, stdin: "pipe" });
  onCleanup(() => child.kill("SIGKILL"));
  const reader = child.stdout.getReader();
  let id = 0;
  async function call(method: string, params: object, expected: string): Promise<number> {
    const start = performance.now();
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params })}\n`);
    child.stdin.flush();
    let line = "";
    while (!line.endsWith("\n")) line += Buffer.from((await reader.read()).value).toString();
    const elapsed = performance.now() - start;
    if (!line.includes(expected)) throw new Error(`${method} gave: ${line}`);
    return elapsed;
  }
  return { child, call };
}

export async function* mcp(): AsyncIterable<Row> {
  const server = await startNtfy({ access: "agent-bus*" });
  const alice = await host("Alice", server);
  await host("Bob", server);
  const ids = await seed(alice, 100_000, { unread: 1000 });
  await alice.ok("search", "indexed");
  await alice.listen("capture");
  const { start } = await interleave(11, {
    async start() {
      const begun = performance.now();
      const { child, call } = startServer(alice);
      await call("initialize", HELLO, "serverInfo");
      const elapsed = performance.now() - begun;
      child.kill();
      await child.exited;
      return elapsed;
    },
  });
  yield { work: "MCP: start to `initialize`", ours: start, unit: "ms", kind: "limit", target: 100 };

  const { call } = startServer(alice);
  await call("initialize", HELLO, "serverInfo");
  const tool = (name: string, args: object, expected: string) => async () => {
    // What follows a result, such as marking it read, must not be charged to the next trial.
    await Bun.sleep(5);
    return call("tools/call", { name, arguments: args }, expected);
  };
  const send = tool("send", { to: "Bob", subject: "build", body: "The build is green." }, "published");
  for (let n = 0; n < WARM_UP_CALLS; n++) await send();
  const { ours, raw, ...reads } = await interleave(41, {
    ours: send,
    async raw() {
      await Bun.sleep(5);
      const begun = performance.now();
      await server.publish("Alice→Bob: build", "The build is green.");
      return performance.now() - begun;
    },
    inbox: tool("inbox", {}, SEED_SUBJECT),
    read: tool("read", { id: ids[0] }, SEED_SUBJECT),
    search: tool("search", { text: "build review" }, SEED_SUBJECT),
    thread: tool("thread", { id: ids[500] }, SEED_SUBJECT),
    who: tool("who", {}, "Peer98"),
  });
  yield {
    work: "MCP: a warm `send`",
    ours,
    unit: "ms",
    baseline: { name: "raw publish", value: raw },
    kind: "difference",
    target: 2,
  };
  for (const [name, time] of Object.entries<number>(reads)) {
    yield { work: `MCP: a warm \`${name}\`, 100,000 stored`, ours: time, unit: "ms", kind: "limit", target: 5 };
  }
}
