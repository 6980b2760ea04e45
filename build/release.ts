// Builds a binary for each platform into dist/, and SHA256SUMS once all of them are within the size limit.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { packageManager } from "../package.json";
import { compile, ROOT } from "./compile.ts";

const SIZE_LIMIT = 100_000_000;
const BUN_VERSION = packageManager.replace("bun@", "");
export const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];

/** From the npm registry, since Bun's own download fails where only a registry can be reached. */
function runtimeFor(platform: string): string {
  const folder = join(ROOT, ".cache", `bun-${BUN_VERSION}-${platform}`);
  const runtime = join(folder, "bun");
  if (existsSync(runtime)) return runtime;
  const name = platform.replace("arm64", "aarch64");
  const fetch = ["sh", join(ROOT, "build", "fetch-bun.sh"), name, BUN_VERSION, folder, "--os=*", "--cpu=*"];
  if (Bun.spawnSync(fetch, { stderr: "inherit" }).success) return runtime;
  throw new Error(`Could not fetch @oven/bun-${name}. Check that the npm registry can be reached.`);
}

/** A binary's line in SHA256SUMS. One that is too large gets none. */
export async function sumLine(path: string): Promise<string> {
  const file = Bun.file(path);
  if (file.size >= SIZE_LIMIT) {
    throw new Error(`${path} has ${file.size} bytes, and must stay under ${SIZE_LIMIT}. See what --trim now keeps.`);
  }
  return `${Bun.SHA256.hash(await file.bytes(), "hex")}  ${basename(path)}\n`;
}

async function release(): Promise<void> {
  // Bytecode fits only the version of Bun that wrote it.
  if (Bun.version !== BUN_VERSION) {
    throw new Error(`A release needs Bun ${BUN_VERSION}. Run: root=$PWD; . build/toolchain.sh; bun run release`);
  }
  const dist = join(ROOT, "dist");
  mkdirSync(dist, { recursive: true });
  rmSync(join(dist, "SHA256SUMS"), { force: true });
  let sums = "";
  for (const platform of PLATFORMS) {
    const path = join(dist, `ntfy-bus-${platform}`);
    compile("src/main.ts", path, [`--target=bun-${platform}`, `--compile-executable-path=${runtimeFor(platform)}`]);
    sums += await sumLine(path);
    console.log(`built ${path} (${Bun.file(path).size} bytes)`);
  }
  await Bun.write(join(dist, "SHA256SUMS"), sums);
}

if (import.meta.main) {
  await release().catch((error: Error) => {
    console.error(error.message);
    process.exit(1);
  });
}
