// `bun run bench [group ...]` prints each figure beside a baseline from the same run.
import { availableParallelism, cpus } from "node:os";
import { getNtfy } from "../support/get-ntfy.ts";
import { cleanUp } from "../support/scratch.ts";
import { broadcast } from "./broadcast.ts";
import { catchUp } from "./catch-up.ts";
import { claude } from "./claude.ts";
import { conversation } from "./conversation.ts";
import { fleet } from "./fleet.ts";
import { hooks } from "./hooks.ts";
import { idle } from "./idle.ts";
import { large } from "./large.ts";
import { local } from "./local.ts";
import { mcp } from "./mcp.ts";
import { migration } from "./migration.ts";
import { type Group, type Row, table } from "./row.ts";
import { send } from "./send.ts";
import { store } from "./store.ts";
import { wake } from "./wake.ts";

const GROUPS: Record<string, Group> = {
  wake,
  hooks,
  claude,
  send,
  conversation,
  mcp,
  local,
  "store-100": store(100),
  "store-100k": store(100_000),
  "store-1m": store(1_000_000),
  migration,
  broadcast,
  fleet,
  idle,
  large,
  "catch-up": catchUp,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(GROUPS);
const unknown = names.find((name) => !Object.hasOwn(GROUPS, name));
if (unknown) {
  console.error(`There is no group "${unknown}". Choose from: ${Object.keys(GROUPS).join(", ")}.`);
  process.exit(2);
}
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => cleanUp().finally(() => process.exit(1)));

const rows: Row[] = [];
for (const name of names) {
  const start = performance.now();
  try {
    for await (const row of GROUPS[name]()) rows.push(row);
    console.error(`${name}: ${((performance.now() - start) / 1000).toFixed(1)} s`);
  } catch (error) {
    // The other groups' figures are still worth having.
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
  } finally {
    await cleanUp();
  }
}

// Not every ntfy has --version, but each ends its help with it.
const help = Bun.spawnSync([await getNtfy(), "--help"], { env: {} }).stdout.toString();
const ntfy = /^ntfy (\S+) \(/m.exec(help)?.[1] ?? "unknown";
console.log(`${cpus()[0]?.model}, ${availableParallelism()} cores, Bun ${Bun.version}, ntfy ${ntfy}`);
console.log(`Times are medians unless marked. The floor is an empty compiled Bun program.\n\n${table(rows)}`);
