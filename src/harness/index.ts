import type { Harness } from "../host/harness.ts";
import { claude } from "./claude/install.ts";

export const HARNESSES: Harness[] = [claude];
