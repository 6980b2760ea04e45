import type { Ranges } from "../protocol/ranges.ts";
import type { Store } from "./store.ts";

/** Where a topic's next replay starts. `id` is null until the first has been confirmed. */
export type Cursor =
  | { state: "settled"; id: string | null }
  | { state: "proposed"; id: string | null; candidate: string; proposedAt: number };

/** What a bus's server has shown of itself. */
export interface ServerFacts {
  /** It has answered as ntfy does. */
  hasWorked?: boolean;
  retention?: number;
  keepalive?: number;
  heardAt?: number;
  /** How far this host's clock is ahead of the Date header. It is only a hint. */
  clockLead?: number;
  /** The server's time, when it last found one of our signatures too old. */
  staleTime?: number;
  controlDeniedAt?: number;
  pingedAt?: number;
}

/** Small records, each kept as JSON under a kind and a key. */
export interface Records {
  /** By bus and topic. `truncatedSince` is where the last replay that was cut short began. */
  topic: { cursor: Cursor; polledAt?: number; truncatedSince?: string };
  /** By bus. */
  server: ServerFacts;
  /** By endpoint. */
  pacer: { nextAt: number; spacing: number; throttledAt: number; sentSince: number; reason: string };
  /** By a hash of endpoint and credentials. */
  refusal: { count: number; at: number };
  /** By member and kind of sender. */
  budget: { left: number; at: number };
  /** By the name of something that is done at most once in an interval. */
  lastRunAt: number;
  /** What is older than `before` may be pruned. */
  pruneHorizon: { before: number; movedAt: number };
  /** The last message in the search index. */
  indexedTo: number;
  migration: { table: string; after: number; last: number }[];
  /** By bus and path. */
  jsonl: { version: string; offset: number; tail: string; exported: number; present: Ranges; isCreated?: boolean };
  /** By member: packet ids that an earlier tool has woken for. */
  alreadyWoken: string[];
  /** By member: the last delivery that the daemon has dealt with. */
  notifiedTo: number;
}

export function getRecord<Kind extends keyof Records>(
  store: Store,
  kind: Kind,
  key: string | number,
): Records[Kind] | undefined {
  const row = store.get<{ value: string }>("SELECT value FROM records WHERE kind = ? AND key = ?", kind, String(key));
  return row && JSON.parse(row.value);
}

export function setRecord<Kind extends keyof Records>(
  store: Store,
  kind: Kind,
  key: string | number,
  value: Records[Kind] | undefined,
): void {
  const sql = "INSERT INTO records (kind, key, value) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3";
  if (value === undefined) store.run("DELETE FROM records WHERE kind = ? AND key = ?", kind, String(key));
  else store.run(sql, kind, String(key), JSON.stringify(value));
}

export function serverFacts(store: Store, bus: number): ServerFacts {
  return getRecord(store, "server", bus) ?? {};
}

export function updateServerFacts(store: Store, bus: number, facts: ServerFacts): void {
  const known = serverFacts(store, bus);
  if (Bun.deepEquals(known, { ...known, ...facts })) return;
  store.write(() => setRecord(store, "server", bus, { ...serverFacts(store, bus), ...facts }));
}

export function timeUntilTurn(store: Store, name: string, interval: number): number {
  const last = getRecord(store, "lastRunAt", name);
  return last === undefined ? 0 : store.clock.timeLeft(last + interval, interval);
}

/** True for at most one process in each interval. */
export function takeTurn(store: Store, name: string, interval: number): boolean {
  const isDue = (): boolean => timeUntilTurn(store, name, interval) === 0;
  return (
    isDue() &&
    store.write(() => {
      if (!isDue()) return false;
      setRecord(store, "lastRunAt", name, store.clock.now());
      return true;
    })
  );
}
