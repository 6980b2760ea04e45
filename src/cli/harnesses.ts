import { claude } from "../harness/claude/install.ts";
import { codex } from "../harness/codex/install.ts";
import { opencode } from "../harness/opencode/install.ts";
import type { Harness } from "../setup/plan/harness.ts";

export const HARNESSES: Harness[] = [claude, codex, opencode];
