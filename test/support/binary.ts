import { rmSync } from "node:fs";
import { join } from "node:path";
import { compile, ROOT } from "../../build/compile.ts";
import { scratchDir } from "./scratch.ts";

let builtIn: string | undefined;

/** The binary under test: `NTFY_BUS_BIN`, or one compiled from this checkout for this run. */
export function binary() {
  if (!process.env.NTFY_BUS_BIN) {
    builtIn = scratchDir("bin", { keep: true });
    process.on("exit", removeBinary);
    compile("src/main.ts", join(builtIn, "ntfy-bus"));
    process.env.NTFY_BUS_BIN = join(builtIn, "ntfy-bus");
  }
  return process.env.NTFY_BUS_BIN;
}

export function removeBinary() {
  if (builtIn) rmSync(builtIn, { recursive: true, force: true });
}

export { ROOT };
