import { isoSeconds } from "../base/time.ts";
import { leadershipOf } from "../identity/leader.ts";
import type { Bus, Mailbox } from "../identity/world.ts";
import { summarise } from "../inbox/page.ts";
import type { SentState } from "../outbox/progress.ts";
import { progressOf, stateOf } from "../outbox/progress.ts";
import { nameKey } from "../protocol/names.ts";
import { parseTitle } from "../protocol/title.ts";
import { jobFailures } from "../store/buses.ts";
import { memberState } from "../store/members.ts";
import type { Outgoing } from "../store/outbox.ts";
import { nextToPublish, queueOf } from "../store/outbox.ts";
import type { Progress } from "../store/receipts.ts";
import { warningsFor } from "../store/warnings.ts";
import { heldMail } from "../wake/budget.ts";
import { liveWakers, wakingOffFor } from "../wake/wakers.ts";

export interface Status {
  name: string;
  source: string;
  config: string;
  locked: boolean;
  endpoint: string;
  topic: string;
  capture: { state: string; pid?: number; role?: string; error?: string };
  waking: "on" | "off";
  waking_off_for?: "identity" | "session";
  wakers: { role: string; pid: number; session: string | null }[];
  unread: number;
  held: { budget: number; hops: number };
  queued: number;
  queue_error?: string;
  warnings: string[];
}

/** A message that this identity has sent, as `sent --json` prints it. */
export interface SentMessage {
  id: string;
  state: SentState;
  time: string;
  to: string[];
  subject: string;
  receipts: Record<string, Progress>;
  resends: number;
  error?: string;
}

/** From the store alone. */
export function statusOf(mailbox: Mailbox): Status {
  const { identity, store, bus, member } = mailbox;
  const { row, leader } = leadershipOf(bus);
  const offFor = wakingOffFor(mailbox);
  const { queued } = queueOf(store, member.id);
  return {
    name: identity.name,
    source: identity.source,
    config: identity.configPath,
    locked: identity.host.isLocked,
    endpoint: bus.endpoint,
    topic: bus.topic,
    capture: leader
      ? { state: row.link ?? "connecting", pid: leader.pid, role: leader.role, error: row.link_error ?? undefined }
      : { state: "none" },
    waking: offFor ? "off" : "on",
    waking_off_for: offFor,
    wakers: liveWakers(mailbox).map(({ resident: { role, pid, session } }) => ({ role, pid, session })),
    unread: memberState(store, member.id).unread,
    held: heldMail(mailbox),
    queued,
    queue_error: (queued > 0 && nextToPublish(store, member.id)?.error) || undefined,
    warnings: [...summarise(warningsFor(store, member, "all")), ...jobFaults(bus).map(({ text }) => text)],
  };
}

/** One fault often stops several jobs, and is told once. */
export function jobFaults({ store, id }: Bus): { jobs: string[]; text: string }[] {
  return [...Map.groupBy(jobFailures(store, id), ({ error }) => error)].map(([error, failures]) => {
    const jobs = failures.map(({ job }) => job);
    return { jobs, text: `${jobs.map((job) => `${job} failed.`).join(" ")} ${error}` };
  });
}

export function describeSent(bus: Bus, message: Outgoing): SentMessage {
  const { id, created_at, title, error, resends } = message;
  const { to, subject } = parseTitle(title);
  const progress = progressOf(bus, message);
  const receipts = to.flatMap((name) => (progress.get(nameKey(name)) ? [[name, progress.get(nameKey(name))]] : []));
  return {
    id,
    state: stateOf(bus, message),
    time: isoSeconds(created_at),
    to,
    subject,
    receipts: Object.fromEntries(receipts),
    resends,
    error: error ?? undefined,
  };
}
