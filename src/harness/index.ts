import type { Harness } from "../host/harness.ts";
import { claude } from "./claude/install.ts";
import { codex } from "./codex/install.ts";
import { opencode } from "./opencode/install.ts";

export const HARNESSES: Harness[] = [claude, codex, opencode];
