import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { until } from "../support/scratch.ts";
import { observe, percentile } from "./measure.ts";
import type { Row } from "./row.ts";

const AGENTS = 100;
const ROUNDS = 3;

export async function* broadcast(): AsyncIterable<Row> {
  for (const server of [await startNtfy(), undefined]) {
    const home = await host("Host", server);
    const agents = [];
    for (let n = 0; n < AGENTS; n++) agents.push(await home.repo(`repo${n}`, `Agent${n}`));
    await home.listen("capture");
    const samples = [];
    for (let round = 0; round < ROUNDS; round++) {
      const waiters = agents.map((agent) => observe(agent, [binary(), "wait"]));
      for (const agent of agents) await until("a waiter", async () => (await agent.status()).wakers.length === 1);
      const start = performance.now();
      const shown = Promise.all(waiters.map((waiter) => waiter.shows("everyone")));
      observe(home, [binary(), "send", "ALL", "everyone", "Hello"]);
      samples.push(Math.max(...(await shown)) - start);
      await Promise.all(waiters.map(({ exited }) => exited));
      for (const agent of agents) await agent.ok("inbox");
    }
    const work = `a broadcast wakes ${AGENTS} waiting agents, ${server ? "ntfy" : "local"}`;
    yield { work, ours: percentile(samples, 0.5), unit: "ms", kind: "limit", target: 500 };
  }
}
