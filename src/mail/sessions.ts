import { isRunning } from "../base/process.ts";
import type { Session } from "../config/session.ts";
import { liveProcesses } from "../store/processes.ts";
import { addSession, getSession, updateSession } from "../store/sessions.ts";
import type { Mailbox } from "./mailbox.ts";

export function registerSession({ store, member, identity }: Mailbox, session: Session): void {
  addSession(store, member.id, session, identity.source === "fallback");
}

/** The session that used the bus last is the first choice for a wake. */
export function noteSessionUse(mailbox: Mailbox): void {
  const { store, member, session } = mailbox;
  if (!session) return;
  registerSession(mailbox, session);
  updateSession(store, member.id, session.key, "used_at", Date.now());
}

/** A person's prompt ends a chain of hops. */
export function notePerson({ store, member, session }: Mailbox): void {
  if (session && getSession(store, member.id, session.key)?.hops)
    updateSession(store, member.id, session.key, "hops", 0);
}

export function isSessionAlive({ store, member }: Mailbox, key: string): boolean {
  const pid = getSession(store, member.id, key)?.pid;
  return (!!pid && isRunning(pid)) || liveProcesses(store, member.id).some(({ session }) => session === key);
}
