import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { floor, interleave, observe } from "./measure.ts";
import { type Row, ratio } from "./row.ts";
import { MANY_WAKES, wakeOnce } from "./waiter.ts";

export async function* local(): AsyncIterable<Row> {
  const home = await host("Host", undefined, MANY_WAKES);
  const [alice, bob] = [await home.repo("alice", "Alice"), await home.repo("bob", "Bob")];
  let round = 0;
  const { ours, empty } = await interleave(15, {
    empty: floor(alice),
    async ours() {
      const subject = `round ${round++} begins`;
      let start = 0;
      const shownAt = await wakeOnce(bob, subject, async () => {
        start = performance.now();
        if ((await observe(alice, [binary(), "send", "Bob", subject, "Hello"]).exited) !== 0)
          throw new Error("send failed");
      });
      return shownAt - start;
    },
  });
  yield ratio("local bus: start of `send` to `wait`'s output", ours, "floor", empty, 1.8);
}
