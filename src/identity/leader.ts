import { SECOND } from "../base/time.ts";
import type { BusRow } from "../store/buses.ts";
import { getBus, takeLead } from "../store/buses.ts";
import type { Resident } from "../store/residents.ts";
import { liveResident } from "../store/residents.ts";
import type { Bus } from "./world.ts";

/** The one process of a host that listens to a bus and runs its jobs. Users know it as the capture. */
export interface Leadership {
  row: BusRow;
  leader: Resident | undefined;
  /** It is in touch with the server and has caught up. */
  isHealthy: boolean;
}

/** A rival that may have better luck with the server takes over after this. */
const DOWN_TOO_LONG = 30 * SECOND;

export function leadershipOf({ store, id }: Bus): Leadership {
  const row = getBus(store, id);
  const leader = liveResident(store, row.leader);
  return { row, leader, isHealthy: leader !== undefined && (row.link === "live" || row.link === "polling") };
}

/** Takes the lead if nobody has it, or if the leader is dead, suspended or cut off. */
export function claimLead(bus: Bus, slot: number): boolean {
  const { row, leader, isHealthy } = leadershipOf(bus);
  if (leader && (isHealthy || bus.store.clock.distanceFrom(row.link_at ?? 0) < DOWN_TOO_LONG)) return false;
  return takeLead(bus.store, row, slot);
}
