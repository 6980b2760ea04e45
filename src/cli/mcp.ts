import { defineCommand } from "citty";
import { untilStopped } from "../base/process.ts";
import { currentSession, makeSession } from "../config/session.ts";
import { codexClient } from "../harness/codex/client.ts";
import type { McpClient } from "../mcp/server.ts";
import { serveMcp } from "../mcp/server.ts";
import { INSTRUCTIONS } from "../output/instructions.ts";
import { systemWorld } from "../world/world.ts";

/** `setup` has given these their instructions already. */
const CLIENTS: Record<string, () => McpClient> = {
  codex: codexClient,
  opencode: () => ({ sessionOf: () => makeSession("opencode", String(process.ppid)) }),
};

export const example = "ntfy-bus mcp";

export default defineCommand({
  args: {
    harness: { type: "enum", options: Object.keys(CLIENTS), description: "Set by setup: whose sessions it serves" },
  },
  async run({ args: { harness } }) {
    // Claude Code tells an MCP server its session id but not its pid, which is how all else knows the session.
    const isUnderClaude = process.env.CLAUDE_CODE_SESSION_ID && !process.env.CLAUDE_PID;
    const session = isUnderClaude ? makeSession("claude", String(process.ppid)) : currentSession();
    const client = CLIENTS[harness ?? ""]?.() ?? { instructions: INSTRUCTIONS, sessionOf: () => session };
    await serveMcp(systemWorld(), client, untilStopped());
  },
});
