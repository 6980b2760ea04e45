import * as v from "valibot";
import { BusError } from "../../base/error.ts";
import { printJson } from "../../output/print.ts";
import { readBody } from "../../protocol/body.ts";
import { parseJson } from "../../protocol/packet.ts";

/** The fields of a hook's stdin that we use. */
const inputSchema = v.object({
  prompt: v.optional(v.string()),
  file_path: v.optional(v.string()),
  tool_name: v.optional(v.string()),
  tool_input: v.optional(v.object({ command: v.optional(v.string()) })),
});

export interface HookOutput {
  /** Reaches the model with a system's authority, so it never holds text from the bus. */
  additionalContext?: string;
  watchPaths?: string[];
}

export async function readHookInput(): Promise<v.InferOutput<typeof inputSchema>> {
  const result = v.safeParse(inputSchema, parseJson((await readBody(Bun.stdin.stream()))?.toString() ?? ""));
  if (result.success) return result.output;
  throw new BusError(
    "usage",
    "The hook's input is not Claude Code's JSON, or is over 4 MiB.",
    "Run `ntfy-bus doctor`.",
  );
}

/** `systemMessage` is for the user. */
export function answerHook(hookEventName: string, output: HookOutput, systemMessage?: string): Promise<void> {
  return printJson([{ systemMessage, hookSpecificOutput: { hookEventName, ...output } }]);
}
