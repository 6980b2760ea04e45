import type { Session } from "../config/session.ts";
import { liveResidents } from "../store/residents.ts";
import { addSession, getSession, updateSession } from "../store/sessions.ts";
import type { Mailbox } from "./world.ts";

export function registerSession({ store, member, identity }: Mailbox, { key, harness, pid }: Session): void {
  addSession(store, member.id, { key, harness, pid: pid ?? null, is_fallback: Number(identity.source === "fallback") });
}

/** The session that used the bus last is the first choice for a wake. */
export function recordSessionUse(mailbox: Mailbox): void {
  const { store, member, session } = mailbox;
  if (!session) return;
  registerSession(mailbox, session);
  updateSession(store, member.id, session.key, { used_at: store.clock.now() });
}

/** A person's prompt ends a chain of hops. */
export function recordPrompt({ store, member, session }: Mailbox): void {
  if (session && getSession(store, member.id, session.key)?.hops)
    updateSession(store, member.id, session.key, { hops: 0 });
}

export function isSessionAlive({ world, store, member }: Mailbox, key: string): boolean {
  const pid = getSession(store, member.id, key)?.pid;
  return (
    (!!pid && world.machine.isRunning(pid)) || liveResidents(store, member.id).some(({ session }) => session === key)
  );
}
