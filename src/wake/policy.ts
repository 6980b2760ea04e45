import { SECOND } from "../base/time.ts";
import { isSessionAlive, registerSession } from "../identity/sessions.ts";
import type { Mailbox } from "../identity/world.ts";
import type { Ring } from "../output/notice.ts";
import { messageByNumber } from "../store/messages.ts";
import { getSession, updateSession } from "../store/sessions.ts";
import type { DueWakes, WakeGroup } from "../store/wakes.ts";
import { dueGroups, hasUnansweredRing, newestFailureAt, removeFailureWakes, updateGroup } from "../store/wakes.ts";
import { dueWakes, spendWake, wakesLeft } from "./budget.ts";
import { chooseSession, hopsAfterWake, RINGS_PER_SESSION, wakeAfter } from "./lifecycle.ts";
import { liveWakers } from "./wakers.ts";

/** While a ring is unanswered, more mail waits this long, so that a burst does not become a flood of wakes. */
const QUIET_TIME = 2 * SECOND;
/** A backlog that is larger, and that rang nobody, is looked through at most once a second. */
const LARGE_BACKLOG = 200;
/** A `send` that is still running reports its own failure well within this. */
const FAILURE_GRACE = 2 * SECOND;

/** Decides, for one waker, when it is its turn to ring. All wakers apply the same rules, so only one does. */
export class WakePolicy {
  private quietUntil = 0;
  private restUntil = 0;

  /** `ringsAgain` says which mail that has rung before rings again at once: `all` of it, or what rang `others` in vain. */
  constructor(
    private readonly mailbox: Mailbox,
    private readonly slot: number,
    private ringsAgain?: "all" | "others",
  ) {
    if (mailbox.session) registerSession(mailbox, mailbox.session);
  }

  /** Records the ring that it gives. */
  take(): Ring | undefined {
    const { store } = this.mailbox;
    const { ringsAgain } = this;
    this.ringsAgain = undefined;
    if (store.clock.monotonic() < this.restUntil) return undefined;
    const due = dueWakes(this.mailbox, ringsAgain !== undefined);
    const groups = dueGroups(store, due);
    const ring = groups.length > 0 ? this.takeMail(due, groups, ringsAgain === "others") : undefined;
    if (!ring && groups.reduce((sum, { total }) => sum + total, 0) > LARGE_BACKLOG)
      this.restUntil = store.clock.monotonic() + SECOND;
    return ring ?? this.takeFailure();
  }

  private takeMail(due: DueWakes, all: WakeGroup[], sparesOwn: boolean): Ring | undefined {
    const { mailbox } = this;
    const { store, member, identity } = mailbox;
    const wakers = liveWakers(mailbox);
    const me = wakers.find(({ resident }) => resident.slot === this.slot)?.key;
    if (!me || (store.clock.monotonic() < this.quietUntil && hasUnansweredRing(store, member.id, me))) return undefined;
    const chosen = Map.groupBy(all, (group) => {
      const isRecent = store.clock.distanceFrom(group.created_at) < identity.config.waker.ring_again_seconds * SECOND;
      const isOwnerExpected =
        isRecent && group.rings === 0 && group.owner !== null && isSessionAlive(mailbox, group.owner);
      return chooseSession(group, {
        sessions: wakers.map(({ key }) => key),
        newcomer: due.includesRung ? me : undefined,
        isOwnerExpected,
      });
    });
    for (const group of chosen.get(undefined) ?? []) {
      if (group.rings >= RINGS_PER_SESSION) updateGroup(store, due, group, wakeAfter(group, { type: "exhausted" }));
    }
    // Mail that has rung more often goes first, or a group could be rung again as part of the next.
    const groups = (chosen.get(me) ?? [])
      .filter((group) => !(sparesOwn && group.owner === me && group.rings > 0))
      .filter((group) => group.rings > 0 || wakesLeft(mailbox, group.is_signed > 0) >= 1)
      .sort((a, b) => Number(b.owner === me) - Number(a.owner === me) || b.rings - a.rings);
    return groups.length > 0 ? store.write(() => this.record(due, groups, me)) : undefined;
  }

  /** A group that has been read or rung since it was chosen matches no rows, so no mail rings twice. */
  private record(due: DueWakes, groups: WakeGroup[], me: string): Ring | undefined {
    const { mailbox } = this;
    const { store, member, identity } = mailbox;
    const { ring_again_seconds, max_hops } = identity.config.waker;
    const event = { type: "ring", session: me, now: due.now, interval: ring_again_seconds * SECOND } as const;
    const newest = groups.flatMap((group) => updateGroup(store, due, group, wakeAfter(group, event)));
    if (newest.length === 0) return undefined;
    const first = groups.filter(({ rings }) => rings === 0);
    for (const isSigned of new Set(first.map(({ is_signed }) => is_signed > 0))) spendWake(mailbox, isSigned);
    // Ringing the same session again for the same mail is no further hop.
    const claims = groups
      .filter(({ rings, owner }) => rings === 0 || owner !== me)
      .map(({ is_signed, hops }) => (is_signed ? hops : 0));
    const current = getSession(store, member.id, me)?.hops ?? 0;
    if (claims.length > 0)
      updateSession(store, member.id, me, { hops: hopsAfterWake(current, Math.max(...claims), max_hops) });
    this.quietUntil = store.clock.monotonic() + QUIET_TIME;
    return {
      name: identity.name,
      total: groups.reduce((sum, { total }) => sum + total, 0),
      newest: [...new Set(newest)]
        .sort((a, b) => b - a)
        .slice(0, 3)
        .map((n) => messageByNumber(store, n)),
    };
  }

  private takeFailure(): Ring | undefined {
    const { store, member, identity } = this.mailbox;
    const failedAt = newestFailureAt(store, member.id);
    if (failedAt === undefined || store.clock.distanceFrom(failedAt) < FAILURE_GRACE) return undefined;
    const isMine = liveWakers(this.mailbox)[0]?.resident.slot === this.slot && removeFailureWakes(store, member.id);
    return isMine ? { name: identity.name, total: 0, newest: [] } : undefined;
  }
}
