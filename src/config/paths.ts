import { join, resolve } from "node:path";

export const CONFIG_FILE = join(".claude", "ntfy-bus.config.json");

export function userHome(): string {
  return process.env.HOME || process.getBuiltinModule("node:os").homedir();
}

export function busHome(): string {
  return resolve(process.env.NTFY_HOME || userHome());
}

export function hostConfigPath(): string {
  return join(busHome(), CONFIG_FILE);
}

export function lifeOsMarker(): string {
  return join(busHome(), ".claude", "PAI");
}

/** Approvals, sessions' files and the server live apart from `state_dir`, because sandboxed commands may write there. */
export function privatePath(...parts: string[]): string {
  return join(busHome(), ".claude", "ntfy-bus.private", ...parts);
}

/** In order of precedence. */
export function envFiles(): string[] {
  const homes = new Set([busHome(), userHome()]);
  return [...homes].flatMap((home) => [join(home, ".claude", ".env"), join(home, ".env")]);
}

export function savedSecretsPath(): string {
  return privatePath("secrets.json");
}

/** A relative path starts at `base`, so that it means the same file from every working directory. */
export function expandPath(path: string, base: string = busHome()): string {
  return /^~(?:\/|$)/.test(path) ? join(busHome(), path.slice(1)) : resolve(base, path);
}

export function xdgConfigHome(): string {
  return resolve(process.env.XDG_CONFIG_HOME || join(userHome(), ".config"));
}

export function claudeHome(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(busHome(), ".claude"));
}

export function codexHome(): string {
  return resolve(process.env.CODEX_HOME || join(userHome(), ".codex"));
}
