import { newId } from "../protocol/packet.ts";
import type { Store } from "./store.ts";

/** What other processes of the host need to know of an identity, to route its mail and drain its outbox. */
export interface Profile {
  name: string;
  filters: string[];
  noiseSenders: string[];
  maxHops: number;
  requireVerified: boolean;
  configPath: string;
  /** The config file that names its endpoint. */
  namedIn: string;
  isUnfinished?: boolean;
}

/** An identity, as the store knows it. */
export interface Member {
  id: number;
  bus: number;
  key: string;
  profile: Profile;
  /** Every bus that it has been on, as a JSON list. */
  buses: string;
  created_at: number;
  /** Broadcasts from before this are history. Cleared by its first complete look at the bus. */
  setup_at: number | null;
}

function selectMembers(store: Store, where: string, value: string | number): Member[] {
  const sql = `SELECT id, bus, key, profile, buses, created_at, setup_at FROM members WHERE ${where}`;
  return store
    .all<Omit<Member, "profile"> & { profile: string }>(sql, value)
    .map((row) => ({ ...row, profile: JSON.parse(row.profile) }));
}

export function membersOn(store: Store, bus: number): Member[] {
  return selectMembers(store, "bus = ?", bus);
}

export function membersNamed(store: Store, key: string): Member[] {
  return selectMembers(store, "key = ?", key);
}

export function membersFrom(store: Store, configPath: string): Member[] {
  return selectMembers(store, "profile ->> 'configPath' = ?", configPath);
}

export function addMember(store: Store, bus: number, key: string, profile: Profile, setupAt: number): void {
  store.run(
    `INSERT INTO members (bus, key, profile, buses, created_at, setup_at, stream, warned_to)
     VALUES (?1, ?2, ?3, json_array(?1), ?4, ?5, ?6, (SELECT coalesce(max(n), 0) FROM warnings WHERE bus = ?1))`,
    bus,
    key,
    JSON.stringify(profile),
    Date.now(),
    setupAt,
    newId(8),
  );
}

export function updateProfile(store: Store, member: number, profile: Profile): void {
  store.run("UPDATE members SET profile = ? WHERE id = ?", JSON.stringify(profile), member);
}

/** A new counter starts, since the new bus would see the numbers used on the old one as a hole. */
export function moveMember(store: Store, member: number, bus: number): void {
  const sql = `UPDATE members SET bus = ?1, buses = json_insert(buses, '$[#]', ?1), stream = ?2, seq = 0, published_seq = 0
               WHERE id = ?3`;
  store.run(sql, bus, newId(8), member);
  store.run("UPDATE outbox SET pages_sent = 0, seq = NULL WHERE member = ? AND state = 'queued'", member);
  // What was published on the old bus is not resent on the new one, which may have other readers.
  const settle = `UPDATE outbox SET awaited = 0, state = iif(state = 'resending', 'published', state)
                  WHERE member = ? AND awaited AND state != 'queued'`;
  store.run(settle, member);
}

export function settleMembers(store: Store, bus: number): void {
  store.run("UPDATE members SET setup_at = NULL WHERE bus = ? AND setup_at IS NOT NULL", bus);
}

export function memberState(store: Store, member: number): { unread: number; muted: number } {
  return store.get("SELECT unread, muted FROM members WHERE id = ?", member) ?? { unread: 0, muted: 0 };
}

export function takesMail(store: Store, member: number): boolean {
  return (
    store.get("SELECT 1 FROM members WHERE id = ? AND profile ->> '$.filters[0]' IS NOT NULL", member) !== undefined
  );
}

export function setMemberMuted(store: Store, member: number, muted: boolean): void {
  store.run("UPDATE members SET muted = ? WHERE id = ?", muted, member);
}
