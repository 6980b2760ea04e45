import { type BusError, explain, toBusError } from "../../base/error.ts";
import { versionOf } from "../../base/files.ts";
import { SECOND } from "../../base/time.ts";
import { configuredPath } from "../../config/identity.ts";
import { hasChores } from "../../store/chores.ts";
import { membersOwingReceipts } from "../../store/receipts.ts";
import { getRecord } from "../../store/state.ts";
import type { Initiative } from "../connection.ts";
import type { Mailbox } from "../mailbox.ts";
import { captureHealth } from "./health.ts";
import { sizeOf } from "./jsonl-file.ts";

export interface RefreshOptions {
  /** The command is about receipts or the roster. */
  needsControl?: boolean;
  initiative?: Initiative;
  /** False where `confirmReading` follows, which covers these too. */
  withReceipts?: boolean;
}

/**
 * Brings the store up to date for a one-shot command, and gives what went wrong if the server could not be asked.
 * Where a capture is doing the work, this loads no more code.
 */
export async function refresh(mailbox: Mailbox, options: RefreshOptions = {}): Promise<BusError | undefined> {
  const { bus, store } = mailbox;
  try {
    if (hasJsonlChanged(mailbox)) await (await import("./jsonl-import.ts")).importJsonl(mailbox);
    const isCurrent = bus.isLocal ? !hasChores(store, bus.id) : captureHealth(bus).isHealthy;
    if (!isCurrent) await (await import("./catch-up.ts")).catchUpBriefly(mailbox, options);
  } catch (error) {
    return toBusError(error);
  }
  return undefined;
}

export function staleWarning(problem: BusError): string {
  return `There may be newer mail. ${explain(problem)}`;
}

/** Sends the receipts that are due, unless a capture will. If that fails they stay due, so it is no error. */
export async function confirmReading({ bus, store }: Mailbox, patience = 2 * SECOND): Promise<void> {
  // Receipts wait for a capture's next look, and a sender on this host is told by the store.
  if (bus.isLocal || membersOwingReceipts(store, bus.id).length === 0 || captureHealth(bus).isHealthy) return;
  await (await import("../control/send-notes.ts")).sendReceipts(bus, 0, AbortSignal.timeout(patience)).catch(() => {});
}

export function jsonlPath({ identity }: Mailbox): string | undefined {
  return configuredPath(identity, identity.config.inbox_jsonl);
}

export function hasJsonlChanged(mailbox: Mailbox): boolean {
  const path = jsonlPath(mailbox);
  if (!path || sizeOf(path) === 0) return false;
  return versionOf(path) !== getRecord(mailbox.store, "jsonl", `${mailbox.bus.id}:${path}`)?.version;
}
