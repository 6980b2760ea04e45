import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { statuslineSegment } from "../bridges/statusline.ts";
import { loadHost } from "../config/identity.ts";
import { guardBody } from "../harness/claude/body-guard.ts";
import { answerDoorbell } from "../harness/claude/doorbell.ts";
import { serveDoorbell } from "../harness/claude/doorbell-ringer.ts";
import { onPrompt } from "../harness/claude/prompt.ts";
import { onCwdChanged, onSessionStart } from "../harness/claude/session.ts";
import { wakeCodexThread } from "../harness/codex/waker.ts";
import { recordPrompt } from "../identity/sessions.ts";
import type { World } from "../identity/world.ts";
import { write } from "../output/print.ts";
import { openMailbox } from "../runtime/mailbox.ts";
import { printAccess } from "../setup/identity/access.ts";
import { systemWorld } from "../world/world.ts";

const promptWorld = (): World => systemWorld({ mustNotWait: true });

const EVENTS: Record<string, () => Promise<unknown>> = {
  "session-start": onSessionStart,
  "cwd-changed": onCwdChanged,
  prompt: onPrompt,
  doorbell: answerDoorbell,
  ringer: serveDoorbell,
  "body-guard": guardBody,
  "codex-waker": wakeCodexThread,
  person: async () => recordPrompt(await openMailbox(promptWorld())),
  "check-access": printAccess,
  migrate: async () => systemWorld().openStore(loadHost().stateDir),
  statusline: async () => write((await statuslineSegment(promptWorld())).text),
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
