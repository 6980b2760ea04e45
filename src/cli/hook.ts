import { BusError } from "../base/error.ts";
import { write } from "../output/print.ts";
import { defineCommand } from "./arguments.ts";

const EVENTS: Record<string, () => Promise<unknown>> = {
  "session-start": async () => (await import("../harness/claude/session.ts")).onSessionStart(),
  "cwd-changed": async () => (await import("../harness/claude/session.ts")).onCwdChanged(),
  prompt: async () => (await import("../harness/claude/prompt.ts")).onPrompt(),
  doorbell: async () => (await import("../harness/claude/doorbell.ts")).answerDoorbell(),
  ringer: async () => (await import("../harness/claude/doorbell-ringer.ts")).serveDoorbell(),
  "body-guard": async () => (await import("../harness/claude/body-guard.ts")).guardBody(),
  "codex-waker": async () => (await import("../harness/codex/waker.ts")).wakeCodexThread(),
  person: async () =>
    (await import("../mail/sessions.ts")).notePerson(await (await import("../mail/mailbox.ts")).openMailbox()),
  "check-access": async () => (await import("../setup/identity/access.ts")).printAccess(),
  statusline: async () => write((await (await import("../wake/statusline.ts")).statuslineSegment()).text),
};

export default defineCommand({
  example: "ntfy-bus hook session-start",
  args: { event: { type: "positional", required: true, description: Object.keys(EVENTS).join(", ") } },
  // To a harness, 2 means "block" and 1 is an error on the user's screen.
  neverFails: true,
  async run({ event }) {
    const handle = Object.hasOwn(EVENTS, event) && EVENTS[event];
    if (!handle)
      throw new BusError("usage", `There is no hook ${JSON.stringify(event)}.`, "See `ntfy-bus hook --help`.");
    return (await handle()) === "wake" ? 2 : 0;
  },
});
