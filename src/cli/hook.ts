import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";

/** Each is loaded only when it runs, as a command is. */
const EVENTS: Record<string, () => Promise<unknown>> = {
  "session-start": async () => (await import("../harness/claude/session.ts")).onSessionStart(),
  "cwd-changed": async () => (await import("../harness/claude/session.ts")).onCwdChanged(),
  prompt: async () => (await import("../harness/claude/prompt.ts")).onPrompt(),
  doorbell: async () => (await import("../harness/claude/doorbell.ts")).answerDoorbell(),
  ringer: async () => (await import("../harness/claude/doorbell-ringer.ts")).serveDoorbell(),
  "body-guard": async () => (await import("../harness/claude/body-guard.ts")).guardBody(),
  "codex-waker": async () => (await import("../harness/codex/waker.ts")).wakeCodexThread(),
  "check-access": async () => (await import("../setup/identity/access.ts")).printAccess(),
  person: async () => (await import("../harness/hooks.ts")).onPerson(),
  migrate: async () => (await import("../harness/hooks.ts")).migrateStore(),
  statusline: async () => (await import("../harness/hooks.ts")).printStatusline(),
};

export const example = "ntfy-bus hook session-start";

export default defineCommand({
  args: { event: { type: "positional", required: true, description: Object.keys(EVENTS).join(", ") } },
  async run({ args: { event } }) {
    const handle = Object.hasOwn(EVENTS, event) && EVENTS[event];
    if (!handle)
      throw new BusError("usage", `There is no hook ${JSON.stringify(event)}.`, "See `ntfy-bus hook --help`.");
    if ((await handle()) === "wake") process.exitCode = 2;
  },
});
