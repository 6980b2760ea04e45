import { claudeHost, openClaude } from "../harness/support/claude.ts";
import { installClients } from "../harness/support/clients.ts";
import { isolated } from "../harness/support/isolation.ts";
import { binary } from "../support/binary.ts";
import { getNtfy } from "../support/get-ntfy.ts";
import { startNtfy } from "../support/ntfy.ts";
import { cleanUp } from "../support/scratch.ts";
import { interleave } from "./measure.ts";
import type { Row } from "./row.ts";

export async function* claude(): AsyncIterable<Row> {
  installClients();
  const command = isolated([process.execPath, import.meta.path], { NTFY_BIN: await getNtfy(), NTFY_BUS_BIN: binary() });
  const { success, stdout } = Bun.spawnSync(command, { stderr: "inherit" });
  if (!success) throw new Error("Claude Code was not woken");
  const work = "publish to Claude Code's model request, through the monitor";
  yield { work, ours: Number(stdout.toString()), unit: "ms", kind: "limit", target: 400 };
}

if (import.meta.main) {
  const server = await startNtfy();
  const { model } = await openClaude(await claudeHost("Bob", server));
  let round = 0;
  const { wake } = await interleave(11, {
    async wake() {
      const [start, subject] = [performance.now(), `round ${round++} begins`];
      await server.publish(`Ann→Bob: ${subject}`, `body of ${subject}`);
      const { at } = await model.hears(subject);
      await model.hears(`body of ${subject}`);
      // Claude Code drops lines from a monitor that prints faster than this.
      await Bun.sleep(1000);
      return at - start;
    },
  });
  await cleanUp();
  await Bun.write(Bun.stdout, String(wake));
}
