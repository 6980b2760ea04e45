import { makeSession } from "../../config/session.ts";
import { notePerson } from "../../mail/sessions.ts";
import type { Client } from "../../mcp/server.ts";

/** Codex starts an MCP server for each thread, outside its sandbox, so that is where the thread's waker starts. */
export function codexClient(): Client {
  const waker = Bun.spawn([process.execPath, "hook", "codex-waker"], { stdio: ["ignore", "ignore", "inherit"] });
  process.on("exit", () => waker.kill());
  return {
    sessionOf: ({ threadId }) => (typeof threadId === "string" ? makeSession("codex", threadId) : undefined),
    beforeCall(mailbox, meta) {
      const turn = meta["x-codex-turn-metadata"] as { turn_trigger?: string } | undefined;
      if (turn?.turn_trigger === "user") notePerson(mailbox);
    },
  };
}
