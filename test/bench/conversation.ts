import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy, TOPIC } from "../support/ntfy.ts";
import { interleave, observe, timed } from "./measure.ts";
import { type Row, ratio } from "./row.ts";

export async function* conversation(): AsyncIterable<Row> {
  const server = await startNtfy();
  const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
  await Promise.all([alice.listen("capture"), bob.listen("capture")]);
  // The waiting script: it sees each question through `watch`, and runs `reply`.
  const script = Bun.spawn([binary(), "watch", "--json"], { env: bob.env, stderr: "pipe" });
  await script.stderr.getReader().read();
  const questions = script.stdout.getReader();
  const { ours, curl } = await interleave(21, {
    curl: timed(alice, ["curl", "-fsS", "-d", "hello", `${server.url}/${TOPIC}`], (stdout) => stdout.includes("hello")),
    async ours() {
      const start = performance.now();
      const ask = observe(alice, [binary(), "ask", "Bob", "port", "Which?"]);
      const answered = ask.shows("8080");
      const { id } = JSON.parse(Buffer.from((await questions.read()).value).toString());
      const replyStart = performance.now();
      const reply = observe(bob, [binary(), "reply", id, "8080"]);
      const repliedAt = await reply.shows("published");
      const elapsed = (await answered) - start - (repliedAt - replyStart);
      await Promise.all([ask.exited, reply.exited]);
      return elapsed;
    },
  }).finally(() => script.kill());
  yield ratio("`ask` to its answer, less the script's `reply`", ours, "`curl`", curl, 3);
}
