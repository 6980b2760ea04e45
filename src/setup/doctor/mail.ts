import { Client } from "../../client/client.ts";
import { jobFaults } from "../../client/status.ts";
import { sharedNameWarning } from "../../identity/trust.ts";
import type { Mailbox } from "../../identity/world.ts";
import { summarise } from "../../inbox/page.ts";
import { ago, count } from "../../output/words.ts";
import { nextToPublish, queueOf } from "../../store/outbox.ts";
import { warningsFor } from "../../store/warnings.ts";
import { MAIL_POLL } from "../../sync/receiver.ts";
import { type Finding, fault, ok, warning } from "../plan/finding.ts";

export async function* examineMail(mailbox: Mailbox): AsyncGenerator<Finding> {
  const { store, member, session } = mailbox;
  const { capture, wakers, waking_off_for, held } = await new Client(mailbox).status("automatic");

  if (!capture.pid) yield ok("capture", "None is running, so each command polls for itself.");
  else if (capture.state !== "down") yield ok("capture", `${capture.state}, by ${capture.role} (pid ${capture.pid})`);
  else yield fault("capture", `Process ${capture.pid} is cut off from the server.`, capture.error ?? "Restart it.");

  const isDeaf = session && !wakers.some((waker) => waker.session === session.key);
  if (waking_off_for) {
    yield warning(
      "wakers",
      `Waking is off for this ${waking_off_for}.`,
      `Run \`ntfy-bus wake on${waking_off_for === "identity" ? " --identity" : ""}\`.`,
    );
  } else if (isDeaf)
    yield fault("wakers", "Nothing can wake this session.", "Restart it, or run `ntfy-bus wait` in the background.");
  else yield ok("wakers", `${count(wakers.length, "session")} can be woken.`);
  if (held.budget + held.hops > 0) {
    yield warning(
      "wakers",
      `A brake holds ${count(held.budget + held.hops, "message")}.`,
      "Read them with `ntfy-bus inbox`.",
    );
  }

  const { queued, oldest } = queueOf(store, member.id);
  const reason = nextToPublish(store, member.id)?.error;
  if (!reason || !oldest) yield ok("queue", queued > 0 ? `${count(queued, "message")} on the way.` : "It is empty.");
  else
    yield fault(
      "queue",
      `${count(queued, "message")} stuck, the oldest from ${ago(oldest)}. ${reason}`,
      "Fix that, then run `ntfy-bus capture --once`.",
    );

  for (const text of summarise(warningsFor(store, member, "all")))
    yield warning("mail", text, "See `ntfy-bus sent` and `ntfy-bus inbox --all`.");
  const faults = jobFaults(mailbox.bus);
  // What stops the poll for mail stops the rest too, and the checks of the server have named it.
  if (!faults.some(({ jobs }) => jobs.includes(MAIL_POLL)))
    for (const { text } of faults) yield warning("jobs", text, "It is tried again by itself.");
  const sharedName = await sharedNameWarning(mailbox);
  if (sharedName) yield warning("name", sharedName, "Ignore this if the name is shared on purpose.");
}
