import { untilStopped } from "../base/process.ts";
import { currentSession, makeSession } from "../config/session.ts";
import type { Client } from "../mcp/server.ts";
import { INSTRUCTIONS } from "../output/instructions.ts";
import { defineCommand } from "./arguments.ts";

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
    await (await import("../mcp/server.ts")).serveMcp(client, untilStopped());
  },
});
