import { host } from "../support/host.ts";
import { startNtfy, TOPIC } from "../support/ntfy.ts";
import { onCleanup, until } from "../support/scratch.ts";
import type { Row } from "./row.ts";
import { cpuDuring, megabytes } from "./usage.ts";

const HOSTS = 1000;
const MESSAGES = 50;

/** The costs behind the estimate for a large fleet. They have no targets. */
export async function* fleet(): AsyncIterable<Row> {
  const server = await startNtfy({ config: { "visitor-subscription-limit": 2 * HOSTS } });
  const [alice, bystander] = [await host("Alice", server), await host("Bystander", server)];
  await host("Bob", server);
  const capture = await bystander.listen("capture");
  const send = () => alice.send("Bob", "build", "The build is green. ".repeat(10));
  const hostCpu = await cpuDuring(capture.pid, async () => {
    for (let n = 0; n < MESSAGES; n++) await send();
  });

  const { pid } = server.process;
  const before = megabytes(pid);
  let [opened, received] = [0, 0];
  for (let n = 0; n < HOSTS; n++) {
    const data = (_, chunk) => {
      opened += Number(chunk.includes('"open"'));
      received += chunk.toString().split('"event":"message"').length - 1;
    };
    const socket = await Bun.connect({ hostname: "127.0.0.1", port: server.port, socket: { data } });
    socket.write(`GET /${TOPIC}/json HTTP/1.1\r\nHost: bench\r\n\r\n`);
    onCleanup(() => socket.end());
  }
  await until("the streams", () => opened === HOSTS);
  const serverCpu = await cpuDuring(pid, async () => {
    for (let n = 1; n <= MESSAGES; n++) {
      await send();
      await until("the fan-out", () => received >= n * HOSTS);
    }
  });
  const cost = (work: string, ours: number, unit: Row["unit"]): Row => ({
    work,
    ours,
    unit,
    kind: "limit",
    target: Number.POSITIVE_INFINITY,
  });
  yield cost("a host's CPU for each message that passes it", hostCpu / MESSAGES, "ms");
  yield cost(`the server's CPU for each message, with ${HOSTS} streams`, serverCpu / MESSAGES, "ms");
  yield cost(`the server's memory for ${HOSTS} streams`, megabytes(pid) - before, "MB");
  yield cost(
    "10,000 messages of 200 bytes, on the wire",
    JSON.stringify((await server.messages()).at(-1)).length / 100,
    "MB",
  );
}
