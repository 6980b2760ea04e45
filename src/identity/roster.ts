import { VERSION } from "../base/version.ts";
import type { About } from "../protocol/control.ts";
import { BROADCAST_KEY, nameKey } from "../protocol/names.ts";
import type { Member } from "../store/members.ts";
import { activeMembers } from "../store/members.ts";
import { hasKey } from "../store/pins.ts";
import { liveResidents } from "../store/residents.ts";
import type { RosterRow } from "../store/roster.ts";
import { rosterRow, rosterRows } from "../store/roster.ts";
import { lastHarness } from "../store/sessions.ts";
import type { Bus } from "./world.ts";

export interface RosterEntry extends RosterRow {
  /** It is an identity of this host. */
  member?: Member;
}

/** Enough for any real list, and few enough that a receipt fits its packet. */
const MAX_ALIASES = 10;

/** Every name that has sent something, and this host's own. The most recently seen comes first. */
export function rosterOf(bus: Bus): RosterEntry[] {
  const entries = new Map<string, RosterEntry>(rosterRows(bus.store, bus.id).map((row) => [row.key, row]));
  for (const member of activeMembers(bus.store, bus.id)) {
    const { key, profile, joining } = member;
    const seen_time = entries.get(key)?.seen_time ?? joining.joinedTime;
    entries.set(key, {
      key,
      name: profile.name,
      seen_time,
      listening_time: null,
      about: aboutMember(bus, member),
      confirms: 0,
      member,
    });
  }
  return [...entries.values()].sort((a, b) => b.seen_time - a.seen_time);
}

export function aboutMember({ store, world }: Bus, { id, key, profile }: Member): About {
  const aliases = profile.filters.filter((filter) => filter !== key && filter !== BROADCAST_KEY).slice(0, MAX_ALIASES);
  return {
    host: world.machine.hostname().slice(0, 100),
    harness: lastHarness(store, id)?.slice(0, 100),
    version: VERSION,
    aliases: aliases.length > 0 ? aliases : undefined,
  };
}

export function listeningMembers({ store, id }: Bus): Member[] {
  return activeMembers(store, id).filter((member) => liveResidents(store, member.id).length > 0);
}

/** A name that is an identity's. Listing it as an alias gives a copy of its mail, and no more. */
export function isIdentityName({ store, id }: Bus, key: string): boolean {
  return hasKey(store, key) || activeMembers(store, id).some((member) => member.key === key);
}

/** The name keys that a sender can confirm mail for and answer for: its own, and the groups among its aliases. */
export function speaksFor(bus: Bus, key: string, aliases = aliasesOf(bus, key)): string[] {
  return [key, ...aliases.map(nameKey).filter((alias) => alias !== BROADCAST_KEY && !isIdentityName(bus, alias))];
}

function aliasesOf({ store, id }: Bus, key: string): string[] {
  const member = activeMembers(store, id).find((candidate) => candidate.key === key);
  return member?.profile.filters ?? rosterRow(store, id, key)?.about?.aliases ?? [];
}
