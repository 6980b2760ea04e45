import { openMailbox } from "../../mail/mailbox.ts";
import { notePerson } from "../../mail/sessions.ts";
import { liveProcesses } from "../../store/processes.ts";
import { wakingOffFor } from "../../wake/switch.ts";
import { WAKER_ROLES } from "../../wake/wakers.ts";
import { answerHook, readHookInput } from "./hook-io.ts";
import { ARM_REQUEST, isOneShot, startRinger } from "./session.ts";

/** A person's prompt ends a chain of hops. Where nothing can wake the session, the agent is asked to run `wait`. */
export async function onPrompt(): Promise<void> {
  const [{ prompt = "" }, mailbox] = await Promise.all([readHookInput(), openMailbox().catch(() => undefined)]);
  if (!mailbox?.session?.pid) return;
  const { store, member, session } = mailbox;
  // Wakes come through this hook too.
  if (!prompt.includes("<task-notification>")) notePerson(mailbox);
  if (isOneShot(mailbox.session.pid)) return;

  const roles = liveProcesses(store, member.id).flatMap((row) => (row.session === session.key ? [row.role] : []));
  if (!roles.some((role) => ["probing", "doorbell", "deaf"].includes(role))) return startRinger();
  if (!roles.includes("deaf") || roles.some((role) => WAKER_ROLES.includes(role)) || wakingOffFor(mailbox)) return;
  await answerHook("UserPromptSubmit", { additionalContext: ARM_REQUEST });
}
