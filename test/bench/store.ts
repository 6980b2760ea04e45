import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { floor, interleave, timed, WARM_UP_ROUNDS } from "./measure.ts";
import { type Row, ratio } from "./row.ts";
import { SEED_SUBJECT, seed } from "./seed.ts";

const STORED = 100_000;
const ROUNDS = 15;
const PAGE = 20;

export async function* store(): AsyncIterable<Row> {
  const bob = await host("Bob", await startNtfy());
  // One page for each round, which leaves the inbox empty for the rows after it.
  const ids = await seed(bob, STORED, { unread: PAGE * (ROUNDS + WARM_UP_ROUNDS) });
  await bob.listen("capture");
  const empty = floor(bob);
  const shows = (count: number) => (stdout: string) => stdout.split(SEED_SUBJECT).length - 1 === count;
  const trials = {
    [`\`inbox\`, ${PAGE} unread shown`]: timed(bob, [binary(), "inbox"], shows(PAGE)),
    "`inbox`, none unread": timed(bob, [binary(), "inbox"], shows(0)),
    "`read`": timed(bob, [binary(), "read", ids[ids.length >> 1]], shows(1)),
    "`status`": timed(bob, [binary(), "status"], (stdout) => stdout.includes("Bob")),
    "`search`, a rare word": timed(bob, [binary(), "search", "item77"], shows(1)),
    "`search`, common words": timed(bob, [binary(), "search", "build review"], shows(PAGE)),
    "`thread`": timed(bob, [binary(), "thread", ids[ids.length >> 1]], (stdout) => stdout.includes(SEED_SUBJECT)),
    "`who`, 200 names": timed(bob, [binary(), "who"], (stdout) => stdout.includes("Peer98")),
  };
  for (const [work, trial] of Object.entries(trials)) {
    const medians = await interleave(ROUNDS, { trial, empty });
    yield ratio(
      `${work}, ${STORED.toLocaleString("en")} stored`,
      medians.trial,
      "floor",
      medians.empty,
      /search|thread|who/.test(work) ? 3 : 1.8,
    );
  }
}
