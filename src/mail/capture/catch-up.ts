import { MINUTE, SECOND } from "../../base/time.ts";
import { takeTurn } from "../../store/state.ts";
import { connect, type Initiative } from "../connection.ts";
import { resendLostMail } from "../control/resend.ts";
import { sendReceipts } from "../control/send-notes.ts";
import type { Mailbox } from "../mailbox.ts";
import { Chores } from "./chores.ts";
import { pollBus } from "./poll.ts";
import type { RefreshOptions } from "./refresh.ts";

const BRIEF_PATIENCE = 2 * SECOND;
/** A stock server allows a host 12 requests a minute, so a run of commands shares one look at the control topic. */
const CONTROL_INTERVAL = 3 * SECOND;

export interface CatchUp {
  initiative: Initiative;
  /** How long the server may stay silent, and how long the outbox may take. */
  patience: number;
  withControl: boolean;
  withReceipts?: boolean;
  signal?: AbortSignal;
}

/** Does once what a capture does all the time. */
export async function catchUp(mailbox: Mailbox, options: CatchUp): Promise<void> {
  const { bus, identity } = mailbox;
  const transport = connect(bus, identity.bus.authEnv, options.initiative);
  await pollBus(bus, transport, options);
  if (options.withControl) await resendLostMail(bus, transport, options);
  await new Chores(bus, transport, options.initiative).finish(options.patience);
  // Receipts that do not get through stay due, and the command that asked has its answer.
  if (options.withReceipts !== false || bus.isLocal)
    await sendReceipts(bus, 0, AbortSignal.timeout(options.patience)).catch(() => {});
}

/** A long replay may take more than two seconds, as long as it keeps coming. */
export function catchUpBriefly(
  mailbox: Mailbox,
  { needsControl, withReceipts, initiative = "asked" }: RefreshOptions,
): Promise<void> {
  const withControl = needsControl || takeTurn(mailbox.store, `control:${mailbox.bus.id}`, CONTROL_INTERVAL);
  const signal = AbortSignal.timeout(MINUTE / 2);
  return catchUp(mailbox, { initiative, patience: BRIEF_PATIENCE, withControl, withReceipts, signal });
}
