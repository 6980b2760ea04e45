import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { compile } from "../../build/compile.ts";
import type { Agent } from "../support/host.ts";
import { onCleanup, scratchDir } from "../support/scratch.ts";

/** Does the work once, and gives how many milliseconds it took. */
export type Trial = () => number | Promise<number>;

export const WARM_UP_ROUNDS = 2;
const TIMEOUT = 20_000;

export function percentile(samples: number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1];
}

/** Medians. The trials take turns, and the order rotates, so that other load hits them all alike. */
export async function interleave<Name extends string>(rounds: number, trials: Record<Name, Trial>) {
  const runs = Object.entries<Trial>(trials).map(([name, trial]) => ({ name, trial, samples: [] as number[] }));
  for (let round = 0; round < rounds + WARM_UP_ROUNDS; round++) {
    for (const turn of runs.keys()) {
      const { trial, samples } = runs[(round + turn) % runs.length];
      samples.push(await trial());
    }
  }
  const medians = runs.map(({ name, samples }) => [name, percentile(samples.slice(WARM_UP_ROUNDS), 0.5)]);
  return Object.fromEntries(medians) as Record<Name, number>;
}

/** Times a whole process. A quick failure must not pass for speed, so it has to exit 0 and satisfy `check`. */
export function timed({ env, cwd }: Agent, command: string[], check: (stdout: string) => boolean, input = ""): Trial {
  return () => {
    const start = performance.now();
    const { success, stdout, stderr } = Bun.spawnSync(command, {
      env,
      cwd,
      timeout: TIMEOUT,
      stdin: Buffer.from(input),
    });
    const elapsed = performance.now() - start;
    if (!success || !check(stdout.toString()))
      throw new Error(`${command.join(" ")} did not do its work:\n${stdout}${stderr}`);
    return elapsed;
  };
}

/** Starts a process whose output is timed as it comes. `launch` polls, which is too coarse for this. */
export function observe({ env, cwd }: Agent, command: string[]) {
  const child = Bun.spawn(command, { env, cwd, stdin: "ignore", stdout: "pipe", stderr: "inherit" });
  onCleanup(() => {
    child.kill("SIGKILL");
    return child.exited;
  });
  const reader = child.stdout.getReader();
  /** Gives the moment at which this text came. */
  async function shows(text: string): Promise<number> {
    const timer = setTimeout(() => child.kill("SIGKILL"), TIMEOUT);
    try {
      for (let output = ""; !output.includes(text); ) {
        const { done, value } = await reader.read();
        if (done) throw new Error(`${command.join(" ")} never printed "${text}":\n${output}`);
        output += Buffer.from(value).toString();
      }
      return performance.now();
    } finally {
      clearTimeout(timer);
    }
  }
  return { pid: child.pid, exited: child.exited, shows };
}

/** An empty program, compiled as ours is. */
export function floor(agent: Agent): Trial {
  const dir = scratchDir("floor");
  writeFileSync(join(dir, "empty.ts"), "");
  compile(join(dir, "empty.ts"), join(dir, "empty"));
  return timed(agent, [join(dir, "empty")], (stdout) => stdout === "");
}
