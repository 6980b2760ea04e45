import { defineCommand } from "citty";
import { untilStopped } from "../base/process.ts";
import { Client } from "../client/client.ts";
import { isTerminal, printLines } from "../output/print.ts";
import { draw, takeScreen } from "../output/screen.ts";
import { runLoop } from "../runtime/run-loop.ts";
import { systemWorld } from "../world/world.ts";
import { dashboard } from "./dashboard.ts";

const PLAIN_HEIGHT = 40;
/** A burst of mail is drawn once. */
const FRAME_TIME = 50;

export const example = "ntfy-bus top    # q ends it";

export default defineCommand({
  args: {},
  async run() {
    const world = systemWorld();
    const client = await Client.open(world);
    if (!isTerminal(1)) {
      await client.refresh();
      return printLines((await dashboard(client.mailbox, PLAIN_HEIGHT)).map(({ text }) => text));
    }
    let current = client.mailbox;
    const stop = untilStopped();
    const redraw = async (): Promise<void> => draw(await dashboard(current, process.stdout.rows));
    takeScreen(() => stop.abort(), redraw);
    await runLoop(world, {
      role: "top",
      signal: stop.signal,
      waitsOutErrors: true,
      // The connection's state is on the screen.
      onError() {},
      start(mailbox) {
        current = mailbox;
        return { onChange: () => redraw().then(() => Bun.sleep(FRAME_TIME)) };
      },
    });
  },
});
