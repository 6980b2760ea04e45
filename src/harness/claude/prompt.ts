import { recordPrompt } from "../../identity/sessions.ts";
import { openMailbox } from "../../runtime/mailbox.ts";
import { liveResidents } from "../../store/residents.ts";
import { WAKER_ROLES, wakingOffFor } from "../../wake/wakers.ts";
import { systemWorld } from "../../world/world.ts";
import { answerHook, readHookInput } from "./hook-io.ts";
import { ARM_REQUEST, isOneShot, startRinger } from "./session.ts";

/** A person's prompt ends a chain of hops. Where nothing can wake the session, the agent is asked to run `wait`. */
export async function onPrompt(): Promise<void> {
  const [{ prompt = "" }, mailbox] = await Promise.all([
    readHookInput(),
    Promise.try(() => openMailbox(systemWorld({ mustNotWait: true }))).catch(() => undefined),
  ]);
  if (!mailbox?.session?.pid) return;
  const { store, member, session } = mailbox;
  // Wakes come through this hook too.
  if (!prompt.includes("<task-notification>")) recordPrompt(mailbox);
  if (isOneShot(mailbox.session.pid)) return;

  const roles = liveResidents(store, member.id).flatMap((row) => (row.session === session.key ? [row.role] : []));
  if (!roles.some((role) => ["probing", "doorbell", "deaf"].includes(role))) return startRinger();
  if (!roles.includes("deaf") || roles.some((role) => WAKER_ROLES.includes(role)) || wakingOffFor(mailbox)) return;
  await answerHook("UserPromptSubmit", { additionalContext: ARM_REQUEST });
}
