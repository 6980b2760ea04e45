import { type BusRow, getBus } from "../../store/buses.ts";
import { liveProcess, type ProcessRow } from "../../store/processes.ts";
import type { Bus } from "../mailbox.ts";

export interface CaptureHealth {
  row: BusRow;
  holder: ProcessRow | undefined;
  /** A live process is in touch with the server and has caught up. */
  isHealthy: boolean;
}

export function captureHealth({ store, id }: Bus): CaptureHealth {
  const row = getBus(store, id);
  const holder = liveProcess(store, row.holder);
  return { row, holder, isHealthy: holder !== undefined && (row.link === "live" || row.link === "polling") };
}
