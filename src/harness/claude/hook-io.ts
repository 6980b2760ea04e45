import { printJson } from "../../output/print.ts";

/** The fields of a hook's stdin that we use. */
export interface HookInput {
  prompt?: string;
  file_path?: string;
  tool_name?: string;
  tool_input?: { command?: string };
}

export interface HookOutput {
  /** Reaches the model with a system's authority, so it never holds text from the bus. */
  additionalContext?: string;
  watchPaths?: string[];
}

export function readHookInput(): Promise<HookInput> {
  return Bun.stdin.json();
}

/** `systemMessage` is for the user. */
export function answerHook(hookEventName: string, output: HookOutput, systemMessage?: string): Promise<void> {
  return printJson([{ systemMessage, hookSpecificOutput: { hookEventName, ...output } }]);
}
