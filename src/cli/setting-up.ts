import type { ParsedArgs } from "citty";
import { BusError } from "../base/error.ts";
import { log } from "../output/log.ts";
import { printLines } from "../output/print.ts";
import type { Setup } from "../setup/host/setup.ts";
import { PASSWORD_COST } from "../setup/identity/token.ts";
import { type Harness, harnessesNamed } from "../setup/plan/harness.ts";
import { HARNESSES } from "./harnesses.ts";
import { askYes, mayAsk } from "./prompts.ts";

// What `setup`, `join`, `server init` and `uninstall` have in common.

export const CHANGE_FLAGS = {
  service: {
    type: "boolean",
    default: true,
    description: "Include services",
    negativeDescription: "Leave services alone",
  },
  "dry-run": { type: "boolean", description: "Show each change, and make none" },
  yes: { type: "boolean", description: "Ask nothing, and take the defaults" },
} as const;

export const HTTP_FLAG = {
  "allow-http": { type: "boolean", description: "Allow plain HTTP outside loopback and Tailscale" },
} as const;

export const SETUP_FLAGS = {
  agent: { type: "string", valueHint: "NAME", description: "This identity's name" },
  harness: {
    type: "string",
    valueHint: `${HARNESSES.map(({ name }) => name).join(",")}|none`,
    description: "What to wire (default Claude Code, if it is found)",
  },
  capture: {
    type: "enum",
    options: ["daemon", "timer"] as string[],
    description: "The service to install (default daemon)",
  },
  ...CHANGE_FLAGS,
} as const;

export async function setupFrom(args: ParsedArgs<typeof SETUP_FLAGS>, swapsPassword = false): Promise<Setup> {
  const isAsking = mayAsk(args.yes);
  if (args.service === false && args.capture) {
    throw new BusError("usage", "--capture chooses a service, but --no-service wants none.", "Use one of them.");
  }
  return {
    agent: args.agent,
    harnesses: args.harness ? harnessesNamed(HARNESSES, args.harness) : await usualHarnesses(isAsking),
    service: args.service === false ? "none" : args.capture && (args.capture === "timer" ? "capture" : "daemon"),
    isDryRun: args["dry-run"],
    wantsToken: async () => swapsPassword || (isAsking && askYes(`${PASSWORD_COST} Swap it for a token?`, true)),
    tell: printLines,
    warn: (text: string) => log.warn(text),
  } as Setup;
}

/** The first is wired wherever it is found. The others are offered, or kept up to date once they are wired. */
async function usualHarnesses(isAsking: boolean): Promise<Harness[]> {
  const chosen: Harness[] = [];
  for (const harness of HARNESSES.filter(({ isFound }) => isFound())) {
    const isUsual = harness === HARNESSES[0] || harness.isWired();
    if (isUsual || (isAsking && (await askYes(`Put ${harness.title} on the bus too?`, true)))) chosen.push(harness);
    else if (!isAsking)
      await printLines([`${harness.title} is here too. To wire it: ntfy-bus setup --harness ${harness.name}`]);
  }
  return chosen;
}
