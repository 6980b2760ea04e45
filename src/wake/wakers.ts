import type { Mailbox } from "../mail/mailbox.ts";
import { memberState } from "../store/members.ts";
import { liveProcesses, type ProcessRow } from "../store/processes.ts";
import { getSession } from "../store/sessions.ts";

/** The processes that can wake a session. Where a session has several, only the first of these rings. */
export const WAKER_ROLES = ["wait", "follow", "doorbell"];

export interface Waker {
  /** Its session, or a name of its own if it has none. */
  key: string;
  process: ProcessRow;
}

function wakerKey({ session, pid, started_at }: ProcessRow): string {
  return session ?? `process-${pid}-${started_at}`;
}

/** One for each session that can be woken, the first choice first. */
export function liveWakers({ store, member }: Mailbox): Waker[] {
  if (memberState(store, member.id).muted) return [];
  const processes = liveProcesses(store, member.id).filter(({ role }) => WAKER_ROLES.includes(role));
  return [...Map.groupBy(processes, wakerKey)]
    .map(([key, group]) => {
      const process = group.toSorted(
        (a, b) => WAKER_ROLES.indexOf(a.role) - WAKER_ROLES.indexOf(b.role),
      )[0] as ProcessRow;
      const unknown = { fallback: 0, used_at: 0, started_at: process.started_at, muted: 0 };
      return { key, process, session: getSession(store, member.id, key) ?? unknown };
    })
    .filter(({ session }) => !session.muted)
    .sort(
      ({ session: a }, { session: b }) =>
        a.fallback - b.fallback || b.used_at - a.used_at || a.started_at - b.started_at,
    );
}
