import { SECOND } from "../base/time.ts";
import type { Mailbox } from "../mail/mailbox.ts";
import { isSessionAlive, registerSession } from "../mail/sessions.ts";
import { lastDeliveryNumber } from "../store/deliveries.ts";
import { type Heading, headingByNumber } from "../store/messages.ts";
import {
  type Due,
  dueGroups,
  earliestRing,
  hasUnansweredRing,
  type RingGroup,
  restGroup,
  ringGroup,
} from "../store/rings.ts";
import { getSession, updateSession } from "../store/sessions.ts";
import { getRecord, setRecord } from "../store/state.ts";
import { lastFailure } from "../store/warnings.ts";
import { spendWake, wakesLeft } from "./budget.ts";
import { liveWakers, type Waker } from "./wakers.ts";

/** One wake. With no messages, it is about one of our own that failed after `send` had returned. */
export interface Ring {
  name: string;
  total: number;
  newest: Heading[];
}

const RINGS_PER_SESSION = 3;
/** While a ring is unanswered, more mail waits this long, so that a burst does not become a flood of wakes. */
const QUIET_TIME = 2 * SECOND;
/** How often mail that is due but rang nobody is looked at again, when the store has not changed. */
const RECHECK_INTERVAL = SECOND;
/** A `send` that is still running reports its own failure well within this. */
const FAILURE_GRACE = 2 * SECOND;

/** Decides, for one waker, when it is its turn to ring. All wakers apply the same rules, so only one does. */
export class Ringer {
  private rangAt = 0;
  private checked = { version: "", at: 0 };

  /**
   * `fresh` is the mail that has rung before and rings again at once, as this waker is new: `all` of it, or the
   * `orphans` that rang another session in vain.
   */
  constructor(
    private readonly mailbox: Mailbox,
    private readonly slot: number,
    private fresh?: "all" | "orphans",
  ) {
    if (mailbox.session) registerSession(mailbox, mailbox.session);
  }

  take(): Ring | undefined {
    const { store, member } = this.mailbox;
    const { fresh } = this;
    const now = Date.now();
    const due = { member: member.id, now, includesRung: fresh !== undefined };
    this.fresh = undefined;
    const earliest = earliestRing(store, member.id);
    if (earliest === undefined || (earliest > now && !due.includesRung)) return this.takeFailure();

    const version = `${store.dataVersion()} ${lastDeliveryNumber(store)} ${earliest}`;
    if (version === this.checked.version && now - this.checked.at < RECHECK_INTERVAL) return undefined;
    this.checked = { version, at: now };
    return this.takeMail(due, fresh === "orphans") ?? this.takeFailure();
  }

  private takeMail(due: Due, sparesOwn: boolean): Ring | undefined {
    const { mailbox } = this;
    const { store, member } = mailbox;
    const wakers = liveWakers(mailbox);
    const me = wakers.find(({ process }) => process.slot === this.slot)?.key;
    if (!me || (due.now - this.rangAt < QUIET_TIME && hasUnansweredRing(store, member.id, me))) return undefined;
    const chosen = Map.groupBy(dueGroups(store, due), (group) =>
      this.chooseSession(group, wakers, due.includesRung ? me : undefined),
    );
    for (const group of chosen.get(undefined) ?? []) if (group.rings >= RINGS_PER_SESSION) restGroup(store, due, group);
    // Mail that has rung more often goes first, or a group could be rung again as part of the next.
    const groups = (chosen.get(me) ?? [])
      .filter((group) => !(sparesOwn && group.owner === me && group.rings > 0))
      .filter((group) => group.rings > 0 || wakesLeft(mailbox, group.plain) >= 1)
      .sort((a, b) => Number(b.owner === me) - Number(a.owner === me) || b.rings - a.rings);
    return groups.length > 0 ? store.write(() => this.record(due, groups, me)) : undefined;
  }

  /** A group that has been read or rung since it was chosen matches no rows, so no mail rings twice. */
  private record(due: Due, groups: RingGroup[], me: string): Ring | undefined {
    const { mailbox } = this;
    const { store, member, identity } = mailbox;
    const newest = groups.flatMap((group) => {
      const isAgain = group.owner === me;
      const isSpent = !isAgain && group.owner && group.rings >= RINGS_PER_SESSION;
      const tried: string[] = [...JSON.parse(group.tried), ...(isSpent ? [group.owner] : [])];
      const rings = isAgain ? Math.min(group.rings + 1, RINGS_PER_SESSION) : 1;
      const ringAt = due.now + identity.config.waker.ring_again_seconds * SECOND * 2 ** (rings - 1);
      return ringGroup(store, due, group, { owner: me, rings, tried, ringAt });
    });
    if (newest.length === 0) return undefined;
    for (const plain of new Set(groups.filter(({ rings }) => rings === 0).map(({ plain }) => plain))) {
      spendWake(mailbox, plain);
    }
    const hops = Math.max(getSession(store, member.id, me)?.hops ?? 0, ...groups.map(({ hops }) => hops + 1));
    updateSession(store, member.id, me, "hops", hops);
    this.rangAt = due.now;
    return {
      name: identity.name,
      total: groups.reduce((sum, { total }) => sum + total, 0),
      newest: [...new Set(newest)]
        .sort((a, b) => b - a)
        .slice(0, 3)
        .map((n) => headingByNumber(store, n)),
    };
  }

  /** The session that the mail answers or last rang, for a few rings; then the next that has not been tried. */
  private chooseSession(group: RingGroup, wakers: Waker[], fresh?: string): string | undefined {
    const { owner, rings } = group;
    const candidates = wakers.map(({ key }) => key).filter((key) => key !== group.sent_by);
    if (owner && candidates.includes(owner) && rings < RINGS_PER_SESSION) return owner;
    if (fresh && rings > 0 && candidates.includes(fresh)) return fresh;
    // The session that asked may be busy between two runs of `wait`.
    const isRecent = Date.now() / SECOND - group.time < this.mailbox.identity.config.waker.ring_again_seconds;
    if (owner && rings === 0 && isRecent && isSessionAlive(this.mailbox, owner)) return undefined;
    const tried: string[] = JSON.parse(group.tried);
    return candidates.find((key) => key !== owner && !tried.includes(key));
  }

  private takeFailure(): Ring | undefined {
    const { store, member, identity } = this.mailbox;
    const failure = lastFailure(store, member.id);
    const mark = `failure-rung:${member.id}`;
    if (!failure || Date.now() - failure.at < FAILURE_GRACE || failure.n <= (getRecord(store, "mark", mark) ?? 0))
      return;
    if (liveWakers(this.mailbox)[0]?.process.slot !== this.slot) return undefined;
    setRecord(store, "mark", mark, failure.n);
    return { name: identity.name, total: 0, newest: [] };
  }
}
