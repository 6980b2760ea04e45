import type { CommandDef } from "citty";

export interface CommandEntry {
  summary: string;
  /** Each command is loaded only when it runs, so that none pays for another's imports. */
  // biome-ignore lint/suspicious/noExplicitAny: citty's own type for a command with any arguments
  load(): Promise<{ default: CommandDef<any>; example: string }>;
  /** Its errors are reported, but the exit status stays 0. */
  neverFails?: boolean;
}

export const COMMANDS: Record<string, CommandEntry> = {
  send: { summary: "Send a message", load: () => import("./send.ts") },
  inbox: { summary: "Show unread mail, and mark it read", load: () => import("./inbox.ts") },
  read: { summary: "Show one message whole", load: () => import("./read.ts") },
  ask: { summary: "Send a question, and print its answer", load: () => import("./ask.ts") },
  reply: { summary: "Answer a message", load: () => import("./reply.ts") },
  thread: { summary: "Show a message's conversation", load: () => import("./thread.ts") },
  search: { summary: "Find messages by their words", load: () => import("./search.ts") },
  who: { summary: "List the names on the bus", load: () => import("./who.ts") },
  top: { summary: "Show agents and traffic, live", load: () => import("./top.ts") },
  sent: { summary: "Show the state of your messages; retry or cancel one", load: () => import("./sent.ts") },
  watch: { summary: "Print new mail as it comes", load: () => import("./watch.ts") },
  wait: { summary: "Exit with a notice as soon as there is unread mail", load: () => import("./wait.ts") },
  follow: { summary: "Print a notice for each wake, until the session ends", load: () => import("./follow.ts") },
  wake: { summary: "Turn waking on or off", load: () => import("./wake.ts") },
  capture: { summary: "Keep the store and the JSONL inbox up to date", load: () => import("./capture.ts") },
  daemon: { summary: "Capture, log wakes and run the notify hook", load: () => import("./daemon.ts") },
  status: { summary: "Show identity, capture, wakers and queue", load: () => import("./status.ts") },
  statusline: { summary: "Print the statusline segment", load: () => import("./statusline.ts") },
  doctor: { summary: "Find what is wrong, and say how to fix it", load: () => import("./doctor.ts") },
  // To a harness, 2 means "block" and 1 is an error on the user's screen.
  hook: { summary: "Answer a harness's hook", neverFails: true, load: () => import("./hook.ts") },
  mcp: { summary: "Serve the bus to an MCP client, on stdio", load: () => import("./mcp.ts") },
  setup: { summary: "Put this host or repo on a bus", load: () => import("./setup.ts") },
  uninstall: { summary: "Undo setup, keeping mail and config", load: () => import("./uninstall.ts") },
  "server init": {
    summary: "Set up an ntfy server for the fleet, and join it",
    load: () => import("./server-init.ts"),
  },
  "server run": { summary: "Run that server", load: () => import("./server-run.ts") },
  invite: { summary: "Let a host or a phone in, or revoke it", load: () => import("./invite.ts") },
  join: { summary: "Join a bus with an invitation's code", load: () => import("./join.ts") },
  trust: { summary: "Approve this repo's config, or a sender's new key", load: () => import("./trust.ts") },
  completions: { summary: "Print completions for bash, zsh or fish", load: () => import("./completions.ts") },
};
