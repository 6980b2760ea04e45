import { BusError } from "../base/error.ts";
import { log } from "../output/log.ts";
import { isTerminal } from "../output/print.ts";

// Questions for a person at a terminal. Everywhere else, flags and defaults decide.

/** A paste comes in pieces. After this long without one, it is over. */
const PASTE_GAP = 100;
const MAX_PASTE_LENGTH = 1_000_000;

export function mayAsk(yes: boolean | undefined): boolean {
  return !yes && isTerminal(0) && isTerminal(1);
}

export async function askText(question: string, usual = ""): Promise<string> {
  return String((await prompt(question, { type: "text", default: usual, placeholder: usual })) ?? usual).trim();
}

export async function askYes(question: string, usual: boolean): Promise<boolean> {
  return (await prompt(question, { type: "confirm", initial: usual })) === true;
}

/**
 * Reads a secret that may be pasted over several lines, where a prompt would stop at the first and leave the rest to
 * the shell. It ends at Enter once the text is whole, or at an Enter that is typed alone.
 */
export async function askForPaste(question: string, isWhole: (text: string) => boolean): Promise<string> {
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  let text = "";
  let timer: Timer | undefined;
  const onQuiet = (): void => {
    const lines = text.slice(0, text.lastIndexOf("\n") + 1);
    if (isWhole(lines) || (text.endsWith("\n") && isEnterAlone)) resolve(text);
    else if (isWhole(text)) log.info("Press Enter to go on.");
    else if (text.endsWith("\n")) log.info("That is not all of it yet. Paste the rest, or press Enter to stop.");
  };
  let isEnterAlone = false;
  const onKeys = (keys: string): void => {
    if (keys.includes("\x03")) reject(cancelled());
    if (keys.includes("\x04") || text.length > MAX_PASTE_LENGTH) resolve(text + keys);
    isEnterAlone = keys === "\r" && /(?:^|\n)$/.test(text);
    text = keys === "\x7f" ? text.slice(0, -1) : text + keys.replace(/\r\n?/g, "\n");
    clearTimeout(timer);
    timer = setTimeout(onQuiet, PASTE_GAP);
  };
  process.stdin.setRawMode(true).setEncoding("utf8").on("data", onKeys);
  log.info(`${question} (It is not shown.)`);
  return promise.finally(() => {
    clearTimeout(timer);
    process.stdin.off("data", onKeys).setRawMode(false).pause();
  });
}

function cancelled(): BusError {
  return new BusError("other", "Cancelled.", "Run the command again to start over.");
}

async function prompt(question: string, options: object): Promise<unknown> {
  const { consola } = await import("consola");
  return consola.prompt(question, { ...options, cancel: "reject" }).catch(() => {
    throw cancelled();
  });
}
