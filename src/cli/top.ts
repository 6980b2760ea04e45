import { untilStopped } from "../base/process.ts";
import { reside } from "../mail/capture/resident.ts";
import { type Mailbox, openMailbox } from "../mail/mailbox.ts";
import { isTerminal, printLines } from "../output/print.ts";
import { draw, takeScreen } from "../output/screen.ts";
import { dashboard } from "../wake/dashboard.ts";
import { defineCommand } from "./arguments.ts";
import { openFreshMailbox } from "./reading.ts";

const PLAIN_HEIGHT = 40;
/** A burst of mail is drawn once. */
const FRAME_TIME = 50;

export default defineCommand({
  example: "ntfy-bus top    # q ends it",
  args: {},
  async run() {
    if (!(await isTerminal(1)))
      return printLines(dashboard(await openFreshMailbox(), PLAIN_HEIGHT).map(({ text }) => text));
    let current: Mailbox = await openMailbox();
    const stop = untilStopped();
    const redraw = (): void => draw(dashboard(current, process.stdout.rows));
    takeScreen(() => stop.abort(), redraw);
    await reside({
      role: "top",
      signal: stop.signal,
      isPatient: true,
      // The connection's state is on the screen.
      onError() {},
      start(mailbox) {
        current = mailbox;
        return {
          look() {
            redraw();
            return Bun.sleep(FRAME_TIME);
          },
        };
      },
    });
  },
});
