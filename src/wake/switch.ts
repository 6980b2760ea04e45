import type { Mailbox } from "../mail/mailbox.ts";
import { registerSession } from "../mail/sessions.ts";
import { memberState, setMemberMuted } from "../store/members.ts";
import { getSession, updateSession } from "../store/sessions.ts";

/** Turns waking on or off for the mailbox's session or, without one, for its identity. Mail is kept either way. */
export async function switchWaking(mailbox: Mailbox, isOn: boolean): Promise<void> {
  const { store, member, session } = mailbox;
  store.write(() => {
    if (!session) return setMemberMuted(store, member.id, !isOn);
    registerSession(mailbox, session);
    updateSession(store, member.id, session.key, "muted", Number(!isOn));
  });
  await store.ringBell();
}

export function wakingOffFor({ store, member, session }: Mailbox): "identity" | "session" | undefined {
  if (memberState(store, member.id).muted) return "identity";
  return session && getSession(store, member.id, session.key)?.muted ? "session" : undefined;
}
