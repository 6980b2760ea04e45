import { untilStopped } from "../base/process.ts";
import { currentSession, makeSession } from "../config/session.ts";
import { INSTRUCTIONS } from "../harness/instructions.ts";
import type { Client } from "../harness/mcp/server.ts";
import { defineCommand } from "./command.ts";

/** `setup` has given these their instructions already. */
const CLIENTS: Record<string, () => Promise<Client>> = {
  codex: async () => (await import("../harness/codex/client.ts")).codexClient(),
  opencode: async () => ({ sessionOf: () => makeSession("opencode", String(process.ppid)) }),
};

export default defineCommand({
  example: "ntfy-bus mcp",
  args: {
    harness: { type: "enum", options: Object.keys(CLIENTS), description: "Set by setup: whose sessions it serves" },
  },
  async run({ harness }) {
    // Claude Code tells an MCP server its session id but not its pid, which is how all else knows the session.
    const isUnderClaude = process.env.CLAUDE_CODE_SESSION_ID && !process.env.CLAUDE_PID;
    const session = isUnderClaude ? makeSession("claude", String(process.ppid)) : currentSession();
    const client = (await CLIENTS[harness ?? ""]?.()) ?? { instructions: INSTRUCTIONS, sessionOf: () => session };
    await (await import("../harness/mcp/server.ts")).serveMcp(client, untilStopped());
  },
});
