import { binary } from "../support/binary.ts";
import type { Agent } from "../support/host.ts";
import { until } from "../support/scratch.ts";
import { observe } from "./measure.ts";

/** The default budget would silence the waiter partway through the rounds. */
export const MANY_WAKES = { waker: { budget: 10_000 } };

/** Starts a `wait`, lets `wake` bring it a message with this subject, and gives the moment of its output. */
export async function wakeOnce(agent: Agent, subject: string, wake: () => Promise<unknown>): Promise<number> {
  const wait = observe(agent, [binary(), "wait"]);
  await until("wait to be listening", async () => {
    const { capture, wakers } = await agent.status();
    return capture.state === "live" && wakers.some(({ pid }: { pid: number }) => pid === wait.pid);
  });
  // So that none of its start-up is timed.
  await Bun.sleep(25);
  const [shownAt] = await Promise.all([wait.shows(subject), wake()]);
  if ((await wait.exited) !== 0) throw new Error("wait failed");
  // Mail left unread would end the next `wait` at once.
  if (!(await agent.ok("inbox")).stdout.includes(subject)) throw new Error(`"${subject}" is not in the inbox`);
  return shownAt;
}
