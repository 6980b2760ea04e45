import { registerSession } from "../identity/sessions.ts";
import type { Mailbox } from "../identity/world.ts";
import { memberState, updateMember } from "../store/members.ts";
import type { Resident } from "../store/residents.ts";
import { liveResidents } from "../store/residents.ts";
import { getSession, updateSession } from "../store/sessions.ts";

/** The processes that can wake a session. Where a session has several, only the first of these rings. */
export const WAKER_ROLES = ["wait", "follow", "doorbell"];

export interface LiveWaker {
  /** Its session, or a name of its own if it has none. */
  key: string;
  resident: Resident;
}

/** One for each session that can be woken, the first choice first. */
export function liveWakers({ store, member }: Mailbox): LiveWaker[] {
  if (memberState(store, member.id).is_muted) return [];
  const residents = liveResidents(store, member.id).filter(({ role }) => WAKER_ROLES.includes(role));
  return [...Map.groupBy(residents, ({ session, pid, started_at }) => session ?? `process-${pid}-${started_at}`)]
    .map(([key, group]) => {
      const resident = group.toSorted(
        (a, b) => WAKER_ROLES.indexOf(a.role) - WAKER_ROLES.indexOf(b.role),
      )[0] as Resident;
      const unknown = { is_fallback: 0, used_at: null, started_at: resident.started_at, is_muted: 0 };
      return { key, resident, session: getSession(store, member.id, key) ?? unknown };
    })
    .filter(({ session }) => !session.is_muted)
    .sort(
      ({ session: a }, { session: b }) =>
        a.is_fallback - b.is_fallback || (b.used_at ?? 0) - (a.used_at ?? 0) || a.started_at - b.started_at,
    );
}

/** Turns waking on or off for the mailbox's session or, without one, for its identity. Mail is kept either way. */
export function switchWaking(mailbox: Mailbox, isOn: boolean): void {
  const { store, member, session } = mailbox;
  store.write(() => {
    store.announce();
    if (!session) return updateMember(store, member.id, { is_muted: Number(!isOn) });
    registerSession(mailbox, session);
    updateSession(store, member.id, session.key, { is_muted: Number(!isOn) });
  });
}

export function wakingOffFor({ store, member, session }: Mailbox): "identity" | "session" | undefined {
  if (memberState(store, member.id).is_muted) return "identity";
  return session && getSession(store, member.id, session.key)?.is_muted ? "session" : undefined;
}
