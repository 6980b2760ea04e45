import { SECOND } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import { BROADCAST_KEY, nameKey } from "../../protocol/names.ts";
import type { About } from "../../protocol/note.ts";
import { type Member, membersOn } from "../../store/members.ts";
import { aboutName, type NameRow, namesOn } from "../../store/names.ts";
import { liveProcesses } from "../../store/processes.ts";
import { lastHarness } from "../../store/sessions.ts";
import type { Bus } from "../mailbox.ts";
import { isRetired } from "../retire.ts";

export interface Entry extends NameRow {
  /** It is an identity of this host. */
  member?: Member;
}

/** Enough for any real list, and few enough that a receipt fits its packet. */
const MAX_ALIASES = 10;

/** Every name that has sent something, and this host's own. The most recently seen comes first. */
export function rosterOf(bus: Bus): Entry[] {
  const entries = new Map<string, Entry>(namesOn(bus.store, bus.id).map((row) => [row.key, row]));
  for (const member of membersOn(bus.store, bus.id)) {
    const { key, profile, created_at } = member;
    if (isRetired(member)) continue;
    const seen_at = entries.get(key)?.seen_at ?? Math.floor(created_at / SECOND);
    entries.set(key, { key, name: profile.name, seen_at, listening_at: null, about: aboutMember(bus, member), member });
  }
  return [...entries.values()].sort((a, b) => b.seen_at - a.seen_at);
}

export function aboutMember({ store }: Bus, { id, key, profile }: Member): About {
  const aliases = profile.filters.filter((filter) => filter !== key && filter !== BROADCAST_KEY).slice(0, MAX_ALIASES);
  return {
    host: process.getBuiltinModule("node:os").hostname().slice(0, 100),
    harness: lastHarness(store, id)?.slice(0, 100),
    version: VERSION,
    aliases: aliases.length > 0 ? aliases : undefined,
  };
}

export function listeningMembers({ store, id }: Bus): Member[] {
  return membersOn(store, id).filter((member) => liveProcesses(store, member.id).length > 0);
}

/** A sender's own name key, and those of its aliases. */
export function goesBy({ store, id }: Bus, key: string): string[] {
  const member = membersOn(store, id).find((candidate) => candidate.key === key && !isRetired(candidate));
  return member?.profile.filters ?? [key, ...(aboutName(store, id, key)?.aliases ?? []).map(nameKey)];
}
