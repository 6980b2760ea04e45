import { expect, test } from "bun:test";
import { binary } from "../support/binary.ts";
import { host } from "../support/host.ts";
import { startNtfy } from "../support/ntfy.ts";
import { until } from "../support/scratch.ts";
import { openTerminal } from "./support/terminal.ts";

test("top is live, survives a resize and a narrow window, and restores the terminal", async () => {
  const server = await startNtfy();
  const bob = await host("Bob", server);
  const script = 'echo before; old=$(stty -g); "$0" top; [ "$old" = "$(stty -g)" ] && echo restored; sleep 600';
  const top = openTerminal(["sh", "-c", script, binary()], { ...bob, columns: 100, rows: 20 });
  await top.shows("Bob  live");
  await server.publish("Ann→Bob: \x1b[2J太郎 and a subject that is long enough to be cut", "b");
  await top.shows('Ann → Bob: "\\u{1b}[2J太郎');
  expect(top.screen()).toMatch(/^Bob +1 +0 /m);

  top.tmux("resize-window", "-x", "30", "-y", "9");
  await until(top.screen, () => /Ann → Bob…/.test(top.screen()) && top.screen().startsWith("ntfy-bus"));
  top.tmux("resize-window", "-x", "1", "-y", "1");
  top.tmux("resize-window", "-x", "120", "-y", "30");
  await server.stop();
  await top.shows("Cannot reach");

  top.press("q");
  await top.shows("restored");
  expect(top.screen()).not.toContain("TRAFFIC");
  expect(top.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}")).toBe("0 1 1\n");
});
