import { startNtfy } from "../support/ntfy.ts";
import { growStore, releasedHost } from "../support/released.ts";
import type { Row } from "./row.ts";

const STORED = 1_000_000;

/** The first command on a store that the released binary wrote, with a packet and a delivery for each message. */
export async function* migration(): AsyncIterable<Row> {
  const server = await startNtfy();
  const [alice, released] = [await releasedHost("Alice", server), await releasedHost("Bob", server)];
  await alice.send("Bob", "first", "b");
  await released.ok("inbox");
  growStore(released, STORED);

  const bob = released.upgraded();
  const start = performance.now();
  const { unread } = await bob.status();
  // An index that is left for the first search to build is part of the cost.
  const found = await bob.json("search", `item${STORED}`);
  const ours = performance.now() - start;
  if (unread !== STORED / 10 || found.length !== 1)
    throw new Error(`The migration lost mail: ${unread} unread, ${found.length} found.`);
  yield { work: `Migrating ${STORED.toLocaleString("en")} messages`, ours, unit: "ms", kind: "limit", target: 60_000 };
}
