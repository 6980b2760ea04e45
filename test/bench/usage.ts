import { readdirSync, readFileSync } from "node:fs";

/** By thread, since a process's own schedstat counts only its main one. */
function cpuNanoseconds(pid: number): Map<string, number> {
  const spent = (thread: string) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return new Map(readdirSync(`/proc/${pid}/task`).map((thread) => [thread, spent(thread)]));
}

/** The milliseconds of CPU that a process uses while `work` runs. */
export async function cpuDuring(pid: number, work: () => Promise<unknown>): Promise<number> {
  const before = cpuNanoseconds(pid);
  await work();
  return [...cpuNanoseconds(pid)].reduce((sum, [thread, total]) => sum + total - (before.get(thread) ?? 0), 0) / 1e6;
}

export function megabytes(pid: number, field = "VmRSS"): number {
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}
