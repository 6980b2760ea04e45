import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../support/binary.ts";

const DIR = join(ROOT, ".cache", "clients");
const PLATFORM = `linux-${process.arch}`;
/** Each maker's own package for this platform. CLIENTS=latest tries the newest. */
const version = (pinned) => process.env.CLIENTS ?? pinned;
const PACKAGES = {
  [`@anthropic-ai/claude-code-${PLATFORM}`]: version("2.1.358"),
  [`@openai/codex-${PLATFORM}`]: `npm:@openai/codex@${process.env.CLIENTS ? PLATFORM : `0.177.4-${PLATFORM}`}`,
  [`opencode-${PLATFORM}`]: version("1.19.5"),
};

export const CLAUDE = join(DIR, "node_modules", `@anthropic-ai/claude-code-${PLATFORM}`, "claude");
const TRIPLE = `${process.arch === "x64" ? "x86_64" : "aarch64"}-unknown-linux-musl`;
export const CODEX = join(DIR, "node_modules", `@openai/codex-${PLATFORM}`, "vendor", TRIPLE, "bin", "codex");
export const OPENCODE = join(DIR, "node_modules", `opencode-${PLATFORM}`, "bin", "opencode");

export function installClients() {
  mkdirSync(DIR, { recursive: true });
  writeFileSync(join(DIR, "package.json"), JSON.stringify({ private: true, dependencies: PACKAGES }));
  const { success, stderr } = Bun.spawnSync([process.execPath, "install", "--ignore-scripts"], { cwd: DIR });
  if (!success) throw new Error(`The clients could not be installed:\n${stderr}`);
}
