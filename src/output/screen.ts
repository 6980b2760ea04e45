const STYLES: Record<string, string> = { title: "\x1b[7m", heading: "\x1b[1m", trouble: "\x1b[31m" };
/** The alternate screen, with no cursor and no wrapping; and back. */
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";
/** q, Ctrl-C and Ctrl-D. */
const QUIT_KEYS = [0x71, 0x03, 0x04];

/** Takes over the terminal until the process exits, however it does. */
export function takeScreen(onQuit: () => void, onResize: () => void): void {
  process.stdout.write(ENTER);
  process.on("exit", () => process.stdout.write(LEAVE));
  process.stdout.on("resize", onResize);
  if (!process.stdin.isTTY) return;
  process.stdin.setRawMode(true);
  process.stdin.on("data", (keys: Buffer) => keys.some((key) => QUIT_KEYS.includes(key)) && onQuit());
}

export function draw(lines: { text: string; style?: string }[]): void {
  const width = process.stdout.columns;
  const rows = lines.map(({ text, style = "" }) => {
    const cut = Bun.sliceAnsi(text, 0, width, "…");
    // Erasing comes first, since after a full line it would take the last character.
    return `\x1b[2K${STYLES[style] ?? ""}${cut}${style === "title" ? " ".repeat(Math.max(width - Bun.stringWidth(cut), 0)) : ""}\x1b[0m`;
  });
  process.stdout.write(`\x1b[H${rows.join("\r\n")}${rows.length < process.stdout.rows ? "\r\n\x1b[J" : ""}`);
}
