import { makeSession } from "../../config/session.ts";
import { recordPrompt } from "../../identity/sessions.ts";
import type { McpClient } from "../../mcp/server.ts";

/** Codex starts an MCP server for each thread, outside its sandbox, so that is where the thread's waker starts. */
export function codexClient(): McpClient {
  const waker = Bun.spawn([process.execPath, "hook", "codex-waker"], { stdio: ["ignore", "ignore", "inherit"] });
  process.on("exit", () => waker.kill());
  return {
    sessionOf: ({ threadId }) => (typeof threadId === "string" ? makeSession("codex", threadId) : undefined),
    beforeCall(mailbox, meta) {
      const turn = meta["x-codex-turn-metadata"] as { turn_trigger?: string } | undefined;
      if (turn?.turn_trigger === "user") recordPrompt(mailbox);
    },
  };
}
