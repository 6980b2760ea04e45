import { SECOND } from "../base/time.ts";
import { statusOf } from "../client/status.ts";
import type { RosterEntry } from "../identity/roster.ts";
import { rosterOf } from "../identity/roster.ts";
import { withTrust } from "../identity/trust.ts";
import type { Mailbox } from "../identity/world.ts";
import { routeLine } from "../output/message.ts";
import { oneLine } from "../output/quote.ts";
import { ago, columns, count } from "../output/words.ts";
import { memberState } from "../store/members.ts";
import { latestTraffic } from "../store/messages.ts";
import { queueOf } from "../store/outbox.ts";
import { liveWakers } from "../wake/wakers.ts";

export interface Line {
  text: string;
  style?: "title" | "heading" | "trouble";
}

/** What `top` shows, in at most `height` lines. Agents get up to half of the room, and traffic the rest. */
export async function dashboard(mailbox: Mailbox, height: number): Promise<Line[]> {
  const { store, bus } = mailbox;
  const { name, capture, queue_error, warnings } = statusOf(mailbox);
  const troubles = [capture.error, queue_error, warnings.at(-1)].filter((text) => text !== undefined);
  const top: Line[] = [
    { text: `ntfy-bus  ${name}  ${capture.state}  ${bus.endpoint}  ${bus.topic}`, style: "title" },
    ...troubles.map((text) => ({ text: oneLine(text, 500), style: "trouble" as const })),
  ];
  const roster = rosterOf(bus).sort((a, b) => Number(!a.member) - Number(!b.member));
  const shown = roster.slice(0, Math.max(Math.floor((height - top.length) / 2) - 2, 1));
  const agents = table(
    [`${count(roster.length, "agent").toUpperCase()}`, "UNREAD", "QUEUED", "WAKER", "SEEN", "HOST"],
    shown.map((entry) => agentRow(mailbox, entry)),
  );
  const latest = latestTraffic(store, bus.id, Math.max(height - top.length - agents.length - 2, 0));
  const traffic = (await Promise.all(latest.map((message) => withTrust(bus, message)))).map((message) => [
    new Date(message.time * SECOND).toTimeString().slice(0, 8),
    message.trust,
    routeLine(
      { from: message.sender, to: message.recipients.split(",").filter(Boolean), subject: message.subject },
      200,
    ),
  ]);
  return [...top, ...agents, ...table(["TIME", "TRUST", "TRAFFIC"], traffic)].slice(0, height);
}

/** Unread mail, queues and wakers are known only for this host's identities. */
function agentRow(mailbox: Mailbox, { name, member, seen_time, about }: RosterEntry): string[] {
  const { store } = mailbox;
  const own = member && [
    String(memberState(store, member.id).unread),
    String(queueOf(store, member.id).queued),
    liveWakers({ ...mailbox, member })[0]?.resident.role ?? "none",
  ];
  const place = oneLine([about?.host, about?.harness].filter(Boolean).join(", "), 60);
  return [name, ...(own ?? ["", "", ""]), ago(seen_time * SECOND), place];
}

function table(heading: string[], rows: string[][]): Line[] {
  const lines = columns([heading, ...rows]);
  return [
    { text: "" },
    ...lines.map((text, index) => ({ text, style: index === 0 ? ("heading" as const) : undefined })),
  ];
}
