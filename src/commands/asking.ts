import { BusError } from "../base/error.ts";
import { isTerminal } from "../output/print.ts";

// Questions for a person at a terminal. Everywhere else, flags and defaults decide.

export async function mayAsk(yes: boolean | undefined): Promise<boolean> {
  return !yes && (await isTerminal(0)) && (await isTerminal(1));
}

export async function askText(question: string, usual = ""): Promise<string> {
  return String((await prompt(question, { type: "text", default: usual, placeholder: usual })) ?? usual).trim();
}

export async function askYes(question: string, usual: boolean): Promise<boolean> {
  return (await prompt(question, { type: "confirm", initial: usual })) === true;
}

async function prompt(question: string, options: object): Promise<unknown> {
  const { consola } = await import("consola");
  return consola.prompt(question, { ...options, cancel: "reject" }).catch(() => {
    throw new BusError("other", "Cancelled.", "Run the command again to start over.");
  });
}
