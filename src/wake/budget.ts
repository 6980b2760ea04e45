import { SECOND } from "../base/time.ts";
import type { Mailbox } from "../identity/world.ts";
import type { Member } from "../store/members.ts";
import { getRecord, setRecord } from "../store/records.ts";
import type { DueWakes } from "../store/wakes.ts";
import { countHeldWakes, dueGroups } from "../store/wakes.ts";
import { ASK_GRACE, longestRingWait } from "./lifecycle.ts";

/** Unsigned mail has a budget of its own, so that a person gets through when agents have used theirs up. */
export function wakesLeft({ store, member, identity }: Mailbox, isSigned: boolean): number {
  const { budget, budget_refill_seconds } = identity.config.waker;
  const record = getRecord(store, "budget", budgetKey(member, isSigned));
  if (!record || budget_refill_seconds === 0) return budget;
  return Math.min(budget, record.left + store.clock.distanceFrom(record.at) / (budget_refill_seconds * SECOND));
}

export function spendWake(mailbox: Mailbox, isSigned: boolean): void {
  const { store, member } = mailbox;
  setRecord(store, "budget", budgetKey(member, isSigned), {
    left: wakesLeft(mailbox, isSigned) - 1,
    at: store.clock.now(),
  });
}

/** Unread mail that a brake keeps from waking anyone. */
export function heldMail(mailbox: Mailbox): { budget: number; hops: number } {
  const { store, member } = mailbox;
  const spent = [true, false].filter((isSigned) => wakesLeft(mailbox, isSigned) < 1);
  const due = spent.length > 0 ? dueGroups(store, dueWakes(mailbox, false)) : [];
  const held = due.filter(({ is_signed, rings }) => rings === 0 && spent.includes(is_signed > 0));
  return { budget: held.reduce((sum, { total }) => sum + total, 0), hops: countHeldWakes(store, member.id) };
}

export function dueWakes({ store: { clock }, member, identity }: Mailbox, includesRung: boolean): DueWakes {
  const rung = clock.latest(longestRingWait(identity.config.waker.ring_again_seconds * SECOND));
  return { member: member.id, now: clock.now(), latest: { deferred: clock.latest(ASK_GRACE), rung }, includesRung };
}

function budgetKey(member: Member, isSigned: boolean): string {
  return `${member.id}:${isSigned ? "signed" : "unsigned"}`;
}
