import { MiB } from "./files.ts";

export interface Outcome {
  output: string;
  /** What it said, if it failed or is not installed. */
  problem?: string;
}

/** Runs another program to its end, with no shell. */
export function runProgram(command: string[], options: { cwd?: string; env?: Record<string, string> } = {}): Outcome {
  const [program = ""] = command;
  if (!Bun.which(program)) return { output: "", problem: `${program} is not installed` };
  const { success, stdout, stderr } = Bun.spawnSync(command, { ...options, timeout: 120_000, maxBuffer: 16 * MiB });
  const output = stdout.toString().trim();
  return success ? { output } : { output, problem: stderr.toString().trim() || output || `${program} failed` };
}
