import { readdirSync, readFileSync } from "node:fs";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import type { Row } from "./row.ts";

const SETTLE = 2500;
const WINDOW = 8000;

/** By thread, since a process's own schedstat counts only its main one. */
function cpuNanoseconds(pid: number): Map<string, number> {
  const spent = (thread: string) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return new Map(readdirSync(`/proc/${pid}/task`).map((thread) => [thread, spent(thread)]));
}

export async function* idle(): AsyncIterable<Row> {
  const bob = await host("Bob", await startNtfy());
  const wait = await bob.listen("wait");
  await Bun.sleep(SETTLE);
  const [before, start] = [cpuNanoseconds(wait.pid), Bun.nanoseconds()];
  await Bun.sleep(WINDOW);
  if (!wait.isRunning) throw new Error(`wait ended:\n${wait.stdout}${wait.stderr}`);
  let spent = 0;
  for (const [thread, total] of cpuNanoseconds(wait.pid)) spent += total - (before.get(thread) ?? 0);
  const share = (100 * spent) / (Bun.nanoseconds() - start);
  const kilobytes = Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${wait.pid}/status`, "utf8"))?.[1]);
  yield { work: "an idle waiter, RSS", ours: kilobytes / 1024, unit: "MB", kind: "limit", target: 30 };
  yield { work: "an idle waiter, share of a core", ours: share, unit: "%", kind: "limit", target: 0.1 };
}
