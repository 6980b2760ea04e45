import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import type { Row } from "./row.ts";
import { cpuDuring, megabytes } from "./usage.ts";

/** Until the polls that follow a connect are over. */
const SETTLE = 36_000;
const WINDOW = 20_000;

export async function* idle(): AsyncIterable<Row> {
  const server = await startNtfy();
  const running = await Promise.all(
    ["wait", "capture"].map(async (role) => ({ role, ...(await (await host(role, server)).listen(role)) })),
  );
  await Bun.sleep(SETTLE);
  const spent = await Promise.all(running.map(({ pid }) => cpuDuring(pid, () => Bun.sleep(WINDOW))));
  for (const [index, { role, pid }] of running.entries()) {
    const work = `an idle \`${role}\``;
    yield { work: `${work}, RSS`, ours: megabytes(pid), unit: "MB", kind: "limit", target: 30 };
    yield {
      work: `${work}, memory of its own`,
      ours: megabytes(pid, "RssAnon"),
      unit: "MB",
      kind: "limit",
      target: 30,
    };
    yield {
      work: `${work}, share of a core`,
      ours: (100 * spent[index]) / WINDOW,
      unit: "%",
      kind: "limit",
      target: 0.1,
    };
  }
}
