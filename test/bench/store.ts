import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { until } from "../support/scratch.ts";
import { floor, interleave, timed } from "./measure.ts";
import { type Group, ratio } from "./row.ts";
import { SEED_SUBJECT, seed } from "./seed.ts";

const ROUNDS = 21;
const PAGE = 20;
const THREAD = 60;

/** Each reading command, on a store of this size, with many senders and a backlog of up to 30,000 unread. */
export function store(stored: number): Group {
  return async function* () {
    const bob = await host("Bob", await startNtfy());
    const ids = await seed(bob, stored, { unread: Math.min(stored, 30_000), senders: 500, thread: THREAD });
    await bob.ok("search", "indexed");
    await bob.listen("follow");
    const shows = (count: number) => (stdout: string) => stdout.split(SEED_SUBJECT).length - 1 === count;
    const has = (text: string) => (stdout: string) => stdout.includes(text);
    const run = (check: (stdout: string) => boolean, ...args: string[]) => timed(bob, [binary(), ...args], check);
    const empty = floor(bob);

    for (const transport of ["ntfy", "local"]) {
      const page = run(shows(PAGE), "inbox");
      const trials = {
        [`\`inbox\`, ${PAGE} shown`]: [
          async () => {
            // A small store would run out of unread mail.
            if (stored < 1000) await seed(bob, PAGE, { unread: PAGE });
            return page();
          },
          1.8,
        ],
        "`read`": [run(shows(1), "read", ids[ids.length >> 1]), 1.8],
        "`status`": [run(has("Bob"), "status"), 1.8],
        "`statusline`": [run(has("armed"), "statusline"), 1.5],
        "`search`, a rare word": [run(has(SEED_SUBJECT), "search", "item77"), 3],
        "`search`, common words": [run(has(SEED_SUBJECT), "search", "the build"), 3],
        [`\`thread\` of ${THREAD}`]: [run(has(SEED_SUBJECT), "thread", ids.at(-1)), 3],
        "`who`": [run(has("Bob"), "who"), 3],
        "`sent`": [run(has("Bob"), "sent"), 3],
        ...(transport === "local" && { "`inbox`, none unread": [run(shows(0), "inbox"), 1.8] }),
      };
      for (const [work, [trial, target]] of Object.entries(trials)) {
        if (work.includes("none")) await bob.ok("inbox", "--clear");
        const medians = await interleave(ROUNDS, { trial, empty });
        yield ratio(
          `${work}, ${stored.toLocaleString("en")} stored, ${transport}`,
          medians.trial,
          "floor",
          medians.empty,
          target,
        );
      }
      await bob.ok("setup", "--endpoint", "local", "--no-service");
      await until("the move to the local bus", async () => (await bob.status()).capture.state === "live", 120_000);
    }
  };
}
