import { host } from "../support/host.ts";
import { startNtfy, TOPIC } from "../support/ntfy.ts";
import { observe, percentile, WARM_UP_ROUNDS } from "./measure.ts";
import type { Row } from "./row.ts";
import { MANY_WAKES, wakeOnce } from "./waiter.ts";

const ROUNDS = 40;

export async function* wake(): AsyncIterable<Row> {
  const server = await startNtfy();
  const bob = await host("Bob", server, MANY_WAKES);
  // A process too, so that both sides pay for a pipe. Each publish is timed to both.
  const subscriber = observe(bob, ["curl", "-sSN", `${server.url}/${TOPIC}/json`]);
  await subscriber.shows('"open"');
  const [ours, raw]: number[][] = [[], []];
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    const subject = `round ${round} begins`;
    let [start, rawAt] = [0, 0];
    const shownAt = await wakeOnce(bob, subject, async () => {
      start = performance.now();
      [rawAt] = await Promise.all([subscriber.shows(subject), server.publish(`Alice→Bob: ${subject}`, "Hello")]);
    });
    if (round < 0) continue;
    ours.push(shownAt - start);
    raw.push(rawAt - start);
  }
  const row = (name: string, share: number, target: number): Row => ({
    work: `publish to \`wait\`'s output, ${name}`,
    ours: percentile(ours, share),
    unit: "ms",
    baseline: { name: "raw subscriber", value: percentile(raw, share) },
    kind: "difference",
    target,
  });
  yield row("median", 0.5, 2);
  yield row("p95", 0.95, 10);
}
