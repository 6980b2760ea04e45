import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { launch } from "../support/process.ts";
import { until } from "../support/scratch.ts";
import { floor, interleave, timed } from "./measure.ts";
import { type Row, ratio } from "./row.ts";
import { seed } from "./seed.ts";

const bashCall = (command: string) => JSON.stringify({ tool_name: "Bash", tool_input: { command } });

export async function* hooks(): AsyncIterable<Row> {
  const bob = await host("Bob", await startNtfy());
  await seed(bob, 10_000, { unread: 1000 });
  const owner = launch(["sleep", "600"]);
  const session = bob.with({ env: { CLAUDE_PID: String(owner.pid), CLAUDE_CODE_SESSION_ATTENDED: "1" } });
  await session.listen("follow");
  const hook = (event: string, expected: string, input = "{}") =>
    timed(session, [binary(), "hook", event], (stdout) => (expected ? stdout.includes(expected) : !stdout), input);
  const sessionStart = hook("session-start", "watchPaths");
  const trials = {
    "`statusline`": [timed(session, [binary(), "statusline"], (stdout) => stdout.includes("armed")), 1.5],
    "`hook session-start`": [
      async () => {
        const elapsed = await sessionStart();
        // The process that it starts must not be charged to the next trial.
        await Bun.sleep(40);
        return elapsed;
      },
      1.5,
    ],
    "`hook prompt`": [hook("prompt", ""), 1.8],
    "`hook body-guard`, an unrelated command": [hook("body-guard", "", bashCall("git status")), 1.15],
    "`hook body-guard`, a curl to the bus": [hook("body-guard", "INFO", bashCall('curl -d "$B" $U/agent-bus')), 1.8],
  };
  const empty = floor(bob);
  for (const [work, [trial, target]] of Object.entries(trials)) {
    const medians = await interleave(31, { trial, empty });
    yield ratio(work, medians.trial, "floor", medians.empty, target);
  }
  await owner.kill();
  await until("the ringer to end", async () => (await bob.status()).capture.state === "none");
}
