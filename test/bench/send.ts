import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy, TOPIC } from "../support/ntfy.ts";
import { interleave, timed, WARM_UP_ROUNDS } from "./measure.ts";
import { type Row, ratio } from "./row.ts";

const ROUNDS = 21;

export async function* send(): AsyncIterable<Row> {
  const server = await startNtfy({ access: `${TOPIC}*` });
  const alice = await host("Alice", server);
  await alice.listen("capture");
  const [url, title, body] = [`${server.url}/${TOPIC}`, "Alice→Bob: build", "The build is green."];
  const headers = ["-H", `Authorization: Bearer ${server.token}`, "-H", `Title: ${title}`];
  const isEchoed = (stdout: string) => stdout.includes(body);
  const { ours, curl, ntfy } = await interleave(ROUNDS, {
    ours: timed(alice, [binary(), "send", "Bob", "build", body], (stdout) => stdout !== ""),
    curl: timed(alice, ["curl", "-fsS", ...headers, "-d", body, url], isEchoed),
    ntfy: timed(alice, [server.program, "publish", "--token", server.token, "--title", title, url, body], isEchoed),
  });
  const arrived = (await server.messages()).filter(({ message }) => message === body).length;
  if (arrived !== 3 * (ROUNDS + WARM_UP_ROUNDS)) throw new Error(`The server holds ${arrived} of the messages`);
  yield ratio("`send` with a token", ours, "`curl`", curl, 1);
  yield ratio("`send` with a token", ours, "`ntfy publish`", ntfy, 0.33);
}
