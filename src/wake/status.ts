import { captureHealth } from "../mail/capture/health.ts";
import type { Mailbox } from "../mail/mailbox.ts";
import { memberState } from "../store/members.ts";
import { nextOutgoing, queueOf } from "../store/outbox.ts";
import { warningsFor } from "../store/warnings.ts";
import { heldMail } from "./budget.ts";
import { wakingOffFor } from "./switch.ts";
import { liveWakers } from "./wakers.ts";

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

const MAX_WARNINGS = 10;

export function statusOf(mailbox: Mailbox): Status {
  const { identity, store, bus, member } = mailbox;
  const { row, holder } = captureHealth(bus);
  const { unread } = memberState(store, member.id);
  const offFor = wakingOffFor(mailbox);
  const { queued } = queueOf(store, member.id);
  return {
    name: identity.name,
    source: identity.source,
    config: identity.configPath,
    locked: identity.host.isLocked,
    endpoint: bus.endpoint,
    topic: bus.topic,
    capture: holder
      ? { state: row.link ?? "connecting", pid: holder.pid, role: holder.role, error: row.error ?? undefined }
      : { state: "none" },
    waking: offFor ? "off" : "on",
    waking_off_for: offFor,
    wakers: liveWakers(mailbox).map(({ process: { role, pid, session } }) => ({ role, pid, session })),
    unread,
    held: heldMail(mailbox),
    queued,
    queue_error: (queued > 0 && nextOutgoing(store, member.id)?.error) || undefined,
    warnings: warningsFor(store, member, "all")
      .slice(-MAX_WARNINGS)
      .map(({ text }) => text),
  };
}
