import { renameSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dir, "..");

/** Compiles a program the way that ours is, so that a benchmark's floor differs from it in nothing but its code. */
export function compile(entry: string, outfile: string, extraFlags: string[] = []): void {
  const temporary = `${outfile}.${process.pid}.new`;
  const { success, stderr } = Bun.spawnSync(
    [
      process.execPath,
      "build",
      "--compile",
      "--minify",
      "--bytecode",
      "--format=esm",
      "--splitting",
      "--trim",
      // Without these, any folder that the binary runs in could set its environment and run code inside it.
      "--no-compile-autoload-dotenv",
      "--no-compile-autoload-bunfig",
      ...extraFlags,
      entry,
      `--outfile=${temporary}`,
    ],
    { cwd: ROOT },
  );
  if (!success) throw new Error(`The build failed:\n${stderr}`);
  // By rename, so that a copy that is running is not disturbed.
  renameSync(temporary, outfile);
}
