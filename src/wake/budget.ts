import { SECOND } from "../base/time.ts";
import type { Mailbox } from "../mail/mailbox.ts";
import { countPastHopLimit } from "../store/deliveries.ts";
import { dueGroups } from "../store/rings.ts";
import { getRecord, setRecord } from "../store/state.ts";

/** Plain mail has a budget of its own, so that a person gets through when agents have used theirs up. */
export function wakesLeft({ store, member, identity }: Mailbox, plain: number): number {
  const { budget, budget_refill_seconds } = identity.config.waker;
  const record = getRecord(store, "budget", `${member.id}:${plain}`);
  if (!record || budget_refill_seconds === 0) return budget;
  return Math.min(budget, record.left + Math.max(Date.now() - record.at, 0) / (budget_refill_seconds * SECOND));
}

export function spendWake(mailbox: Mailbox, plain: number): void {
  const left = wakesLeft(mailbox, plain) - 1;
  setRecord(mailbox.store, "budget", `${mailbox.member.id}:${plain}`, { left, at: Date.now() });
}

/** Unread mail that a brake keeps from waking anyone. */
export function heldMail(mailbox: Mailbox): { budget: number; hops: number } {
  const { store, member } = mailbox;
  const spent = [0, 1].filter((plain) => wakesLeft(mailbox, plain) < 1);
  const due = spent.length > 0 ? dueGroups(store, { member: member.id, now: Date.now(), includesRung: false }) : [];
  const held = due.filter(({ plain, rings }) => rings === 0 && spent.includes(plain));
  return { budget: held.reduce((sum, { total }) => sum + total, 0), hops: countPastHopLimit(store, member.id) };
}
