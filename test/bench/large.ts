import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { interleave } from "./measure.ts";

const MIB = 1024 * 1024;

export async function* large() {
  for (const size of [0.4, 1, 4]) {
    const server = await startNtfy();
    const [alice, bob] = [await host("Alice", server), await host("Bob", server)];
    // Random bytes do not compress, so this is the most that a body of this size can cost.
    const body = Buffer.from(crypto.getRandomValues(new Uint8Array(Math.floor(size * MIB))));
    const trip = () => {
      const start = performance.now();
      const sent = Bun.spawnSync([binary(), "send", "Bob", "blob", "-", "--json"], { env: alice.env, stdin: body });
      const read = Bun.spawnSync([binary(), "read", JSON.parse(sent.stdout).id, "--raw"], { env: bob.env });
      if (!read.stdout.equals(body)) throw new Error(`The body did not arrive: ${read.stderr}`);
      return performance.now() - start;
    };
    const ours = size === 1 ? (await interleave(1, { trip })).trip : trip();
    yield {
      work: `${size} MiB of random bytes, \`send\` to \`read\``,
      ours,
      unit: "ms",
      kind: "limit",
      target: size * 1000,
    };
  }
}
