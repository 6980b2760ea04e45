import { BusError, explain } from "../base/error.ts";
import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import type { Mailbox } from "../identity/world.ts";
import { summarise } from "../inbox/page.ts";
import { count } from "../output/words.ts";
import { catchUp, confirmMail } from "../runtime/catch-up.ts";
import { finishJob } from "../runtime/scheduler.ts";
import { memberState } from "../store/members.ts";
import { nextToPublish, queueOf } from "../store/outbox.ts";
import { warningsFor } from "../store/warnings.ts";
import { REQUEST_TIMEOUT } from "../transport/transport.ts";

/** One round for a timer. Throws unless the poll was complete and this identity's queue is empty. */
export async function captureOnce(mailbox: Mailbox, lastJobs: Job[] = []): Promise<{ unread: number }> {
  const { world, store, member, bus } = mailbox;
  const known = warningsFor(store, member, "new").at(-1)?.n ?? 0;
  const { mail, others } = await catchUp(mailbox, { initiative: "automatic", isThorough: true });
  if (!mail) await confirmMail(mailbox, REQUEST_TIMEOUT);
  const failures = await store.clock.within(NEVER, (signal) =>
    Promise.all(lastJobs.map((job) => finishJob(bus, job, 0, signal))),
  );
  for (const text of summarise(warningsFor(store, member, "new").filter(({ n }) => n > known))) world.log.warn(text);
  const failure = mail ?? failures.find(Boolean);
  if (failure) throw failure;
  const { queued } = queueOf(store, member.id);
  if (queued === 0) {
    for (const [job, error] of others) world.log.warn(`${job} failed. ${explain(error)}`);
    return memberState(store, member.id);
  }
  const problem = `${count(queued, "message")} still queued. ${nextToPublish(store, member.id)?.error ?? ""}`;
  throw new BusError("queued", problem.trim(), "Run `ntfy-bus capture --once` again later.");
}
