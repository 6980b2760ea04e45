import { binary } from "./binary.ts";
import { onCleanup, until } from "./scratch.ts";

/** Runs the binary on a terminal, to answer its questions or to see what it draws. */
export function onTerminal({ env, cwd }, args, size = { cols: 200, rows: 50 }) {
  const chunks = [];
  const terminal = { ...size, data: (_, data) => chunks.push(Buffer.from(data)) };
  const child = Bun.spawn([binary(), ...args], { env: { ...env, TERM: "xterm" }, cwd, terminal });
  onCleanup(() => child.kill("SIGKILL"));
  const raw = () => Buffer.concat(chunks).toString();
  const shows = (text) =>
    until(
      () => `"${text}" in:\n${Bun.stripANSI(raw())}`,
      () => Bun.stripANSI(raw()).includes(text),
    );
  return {
    child,
    raw,
    shows,
    async answer(question, keys) {
      await shows(question);
      child.terminal.write(keys);
    },
  };
}
