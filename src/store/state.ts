import type { Ranges } from "../protocol/ranges.ts";
import type { Store } from "./store.ts";

/** Small records, each kept as JSON under a kind and a key. */
export interface Records {
  /** By bus and topic. */
  cursor: { id: string; candidate?: { id: string; at: number }; polledAt?: number };
  /** By bus: what its server has shown of itself. */
  server: { retention?: number; keepalive?: number; heardAt?: number; controlDenied?: boolean; pingedAt?: number };
  /** By endpoint. */
  pacer: { nextAt: number; spacing: number; throttledAt: number; sentSince: number; reason: string };
  /** By a hash of endpoint and credentials. */
  refusal: { count: number; at: number };
  /** By bus and stream: which of a sender's numbers have arrived. */
  stream: { sender: string; ranges: Ranges; seenAt: number };
  /** By bus: the streams with a hole that has not been reported, and since when. */
  holes: Record<string, number>;
  /** By bus and path. */
  jsonl: { version: string; offset: number; tail: string; exported: number; present: Ranges; isCreated?: boolean };
  /** By member: ids that the bash version had woken for. */
  woken: string[];
  /** By member: the bus and filters for which stored mail was last routed to it. */
  routed: string;
  /** By member and kind of sender. */
  budget: { left: number; at: number };
  /** By name: how far a job has come, or when it last ran. */
  mark: number;
}

export function getRecord<Kind extends keyof Records>(
  store: Store,
  kind: Kind,
  key: string | number,
): Records[Kind] | undefined {
  const row = store.get<{ value: string }>("SELECT value FROM state WHERE key = ?", `${kind}:${key}`);
  return row && JSON.parse(row.value);
}

export function setRecord<Kind extends keyof Records>(
  store: Store,
  kind: Kind,
  key: string | number,
  value: Records[Kind] | undefined,
): void {
  if (value === undefined) store.run("DELETE FROM state WHERE key = ?", `${kind}:${key}`);
  else store.run("INSERT OR REPLACE INTO state VALUES (?, ?)", `${kind}:${key}`, JSON.stringify(value));
}

export function noteServer(store: Store, bus: number, facts: Records["server"]): void {
  const known = (): Records["server"] => getRecord(store, "server", bus) ?? {};
  if (Bun.deepEquals(known(), { ...known(), ...facts })) return;
  store.write(() => setRecord(store, "server", bus, { ...known(), ...facts }));
}

/** True for at most one process in each interval. */
export function takeTurn(store: Store, job: string, interval: number): boolean {
  const isDue = (): boolean => Math.abs(Date.now() - (getRecord(store, "mark", job) ?? 0)) >= interval;
  return (
    isDue() &&
    store.write(() => {
      if (!isDue()) return false;
      setRecord(store, "mark", job, Date.now());
      return true;
    })
  );
}
