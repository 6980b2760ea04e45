import type { BusError } from "../base/error.ts";
import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import { SECOND } from "../base/time.ts";
import type { Initiative } from "../identity/connection.ts";
import { leadershipOf } from "../identity/leader.ts";
import type { Mailbox } from "../identity/world.ts";
import { receiptJobs } from "../inbox/send-receipts.ts";
import { clearJobFailure, jobFailures } from "../store/buses.ts";
import { takeTurn } from "../store/records.ts";
import { REQUEST_TIMEOUT } from "../transport/transport.ts";
import { BusJobs } from "./jobs.ts";
import { finishJob } from "./scheduler.ts";

export interface CatchUpOptions {
  initiative?: Initiative;
  /** The command is about receipts or the roster, so it always polls the control topic. */
  needsControl?: boolean;
  /** For a timer: it does the work even beside a leader, and takes as long as that needs. */
  isThorough?: boolean;
}

/** What kept a one-shot command from being up to date. */
export interface Problems {
  /** Why there may be newer mail. */
  mail?: BusError;
  /** By job: any other failure. */
  others: Map<string, BusError>;
}

const BRIEF_TIMEOUT = 2 * SECOND;
/** A long replay may take more than that, as long as it keeps coming. */
const LONGEST_BRIEF_POLL = 30 * SECOND;
/** A stock server allows a host 12 requests a minute, so a run of commands shares one look at the control topic. */
const CONTROL_INTERVAL = 3 * SECOND;

/** Does once what the leader does all the time, unless there is a healthy one. */
export async function catchUp(
  mailbox: Mailbox,
  { initiative = "asked", needsControl, isThorough }: CatchUpOptions = {},
): Promise<Problems> {
  const { world, store, bus } = mailbox;
  const others = new Map<string, BusError>();
  const timeout = isThorough ? REQUEST_TIMEOUT : BRIEF_TIMEOUT;
  const run = (jobs: Job[], longestWait: number, limit: number): Promise<unknown> =>
    store.clock.within(isThorough ? NEVER : limit, (signal) =>
      Promise.all(
        jobs.map(async (job) => {
          const failure = await finishJob(bus, job, longestWait, signal);
          if (failure) others.set(job.name, failure);
        }),
      ),
    );
  await run(world.bridges.jobs(mailbox), 0, LONGEST_BRIEF_POLL);
  if (!isThorough && leadershipOf(bus).isHealthy) return { others };

  const jobs = new BusJobs(bus, { initiative, timeout });
  const { mail, control } = jobs.receiver.jobs;
  // Whatever has failed is now tried again, or is no longer needed.
  const failed = jobFailures(store, bus.id).filter(({ job }) => !others.has(job));
  for (const { job } of failed) clearJobFailure(store, bus.id, job);
  const withControl =
    !bus.isLocal &&
    (isThorough || needsControl || failed.length > 0 || takeTurn(store, `control:${bus.id}`, CONTROL_INTERVAL));
  await run(withControl ? [mail, control] : [mail], 0, LONGEST_BRIEF_POLL);
  for (const stage of jobs.stages()) await run(stage, timeout, BRIEF_TIMEOUT);
  const problem = others.get(mail.name);
  others.delete(mail.name);
  return { mail: problem, others };
}

/** Sends the receipts that are due, unless the leader will. Those that do not get through stay due, so that is no error. */
export async function confirmMail({ bus, store }: Mailbox, timeout = BRIEF_TIMEOUT): Promise<void> {
  const jobs = receiptJobs(bus, 0);
  if (jobs.length === 0 || leadershipOf(bus).isHealthy) return;
  await store.clock.within(timeout, async (signal) => {
    for (const job of jobs) await finishJob(bus, job, 0, signal);
  });
}
