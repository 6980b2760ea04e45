import { statuslineSegment } from "../bridges/statusline.ts";
import { loadHost } from "../config/identity.ts";
import { recordPrompt } from "../identity/sessions.ts";
import { write } from "../output/print.ts";
import { openMailbox } from "../runtime/mailbox.ts";
import { systemWorld } from "../world/world.ts";

// The hooks that are the same for every harness.

export async function onPerson(): Promise<void> {
  recordPrompt(await openMailbox(systemWorld({ mustNotWait: true })));
}

export async function printStatusline(): Promise<void> {
  await write((await statuslineSegment(systemWorld({ mustNotWait: true }))).text);
}

/** Started in the background by a hook that must not wait for it. */
export function migrateStore(): void {
  systemWorld().openStore(loadHost().stateDir);
}
