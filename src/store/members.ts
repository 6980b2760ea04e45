import { BusError } from "../base/error.ts";
import type { OWED } from "./schema.ts";
import type { Store } from "./store.ts";

/** What other processes of the host need to know of an identity, to route its mail. */
export interface Profile {
  name: string;
  filters: string[];
  noiseSenders: string[];
  maxHops: number;
  requireVerified: boolean;
  configPath: string;
  /** The config file that names its endpoint. */
  namedIn: string;
}

/** When an identity was set up and when it first used the store, in seconds. Mail from before then may be history. */
export interface Joining {
  /** Whose clock the times are by. `setup` learns the server's; otherwise there is only ours. */
  clock: "server" | "host";
  setupTime: number;
  joinedTime: number;
}

/** An identity, as the store knows it. */
export interface Member {
  id: number;
  bus: number;
  key: string;
  profile: Profile;
  /** Every bus that it has been on, as a JSON list. */
  buses: string;
  /** The bus and filters for which stored mail was last routed to it. */
  routed_for: string | null;
  /** No config has its name any more. It takes no mail, but its queue still goes out. */
  is_retired: number;
  joining: Joining;
  /** The last message that was stored when its first complete poll ended. */
  backlog_end: number | null;
}

/** The columns that change while it is in use. */
export interface MemberState {
  unread: number;
  is_muted: number;
  is_greeted: number;
  /** What it should announce in a receipt, besides mail. */
  owes: (typeof OWED)[number];
  /** Its counter: the counter's name, the last number given out, and the last that was published. */
  stream: string;
  seq: number;
  published_seq: number;
  /** Which lock the publisher of its queue holds, and when that last gave a sign of life. */
  publisher_turn: number;
  publisher_at: number | null;
}

function selectMembers(store: Store, where: string, value: string | number): Member[] {
  const sql = `SELECT id, bus, key, profile, buses, routed_for, is_retired, joining, backlog_end FROM members WHERE ${where}`;
  return store
    .all<Omit<Member, "profile" | "joining"> & { profile: string; joining: string }>(sql, value)
    .map((row) => ({ ...row, profile: JSON.parse(row.profile), joining: JSON.parse(row.joining) }));
}

export function memberById(store: Store, id: number): Member | undefined {
  return selectMembers(store, "id = ?", id)[0];
}

export function membersOn(store: Store, bus: number): Member[] {
  return selectMembers(store, "bus = ?", bus);
}

/** Those that take mail. */
export function activeMembers(store: Store, bus: number): Member[] {
  return selectMembers(store, "bus = ? AND NOT is_retired", bus);
}

export function membersNamed(store: Store, key: string): Member[] {
  return selectMembers(store, "key = ?", key);
}

export function membersFrom(store: Store, configPath: string): Member[] {
  return selectMembers(store, "profile ->> 'configPath' = ?", configPath);
}

export function addMember(
  store: Store,
  { profile, joining, ...row }: Pick<Member, "bus" | "key" | "profile" | "joining"> & { stream: string },
): void {
  const [warned_to] = store.column<number>("SELECT coalesce(max(n), 0) FROM warnings WHERE bus = ?", row.bus);
  const json = { profile: JSON.stringify(profile), joining: JSON.stringify(joining), buses: `[${row.bus}]` };
  store.insert("members", { ...row, ...json, warned_to });
}

export function memberState(store: Store, id: number): MemberState {
  const sql = `SELECT unread, is_muted, is_greeted, owes, stream, seq, published_seq, publisher_turn, publisher_at FROM members WHERE id = ?`;
  const state = store.get<MemberState>(sql, id);
  if (state) return state;
  throw new BusError("other", "This identity has gone from the store.", "Run this again.");
}

export function updateMember(
  store: Store,
  id: number,
  changes: Partial<MemberState & Pick<Member, "bus" | "buses" | "routed_for" | "is_retired">>,
): void {
  store.update("members", { id }, changes);
}

export function setProfile(store: Store, id: number, profile: Profile): void {
  store.update("members", { id }, { profile: JSON.stringify(profile) });
}

/** From here on, nothing that the server brings is history for these members. */
export function endBacklog(store: Store, bus: number): void {
  const where = "WHERE bus = ? AND backlog_end IS NULL";
  if (!store.has(`SELECT 1 FROM members ${where}`, bus)) return;
  store.run(`UPDATE members SET backlog_end = (SELECT coalesce(max(n), 0) FROM messages) ${where}`, bus);
}

/** Each identity on the bus will ask its senders for whatever it has not confirmed. */
export function askForMissedMail(store: Store, bus: number): void {
  store.run("UPDATE members SET owes = 'missed' WHERE bus = ? AND NOT is_retired", bus);
}
