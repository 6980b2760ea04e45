import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/binary.ts";

/** The files that are committed, or that `git add -A` would commit. */
export function checkoutFiles() {
  const list = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ".", ":!node_modules"];
  const { success, stdout, stderr } = Bun.spawnSync(list, { cwd: ROOT });
  if (!success) throw new Error(`These tests need a git checkout: ${stderr}`);
  return `${stdout}`.split("\0").filter((path) => path && existsSync(join(ROOT, path)));
}
