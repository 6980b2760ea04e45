import { explain } from "../base/error.ts";
import { refresh } from "../mail/capture/refresh.ts";
import { openMailbox } from "../mail/mailbox.ts";
import { printJson, printLines } from "../output/print.ts";
import { columns } from "../output/words.ts";
import { loadSigningKey } from "../store/signing-key.ts";
import { type Status, statusOf } from "../wake/status.ts";
import { defineCommand, JSON_FLAG } from "./arguments.ts";

const SOURCES: Record<string, string> = {
  host: "the host's identity; the host is locked, so repo configs are ignored",
  repo: "this repo's identity",
  fallback: "the host's identity, as this folder has none",
};

export default defineCommand({
  example: "ntfy-bus status --json",
  args: JSON_FLAG,
  async run({ json }) {
    const mailbox = await openMailbox();
    const problem = await refresh(mailbox);
    const { publicKey } = await loadSigningKey(mailbox.store.dir, mailbox.member.key);
    const status = { ...statusOf(mailbox), key: publicKey };
    if (problem) status.warnings.push(explain(problem));
    await (json ? printJson([status]) : printLines(columns(rowsOf(status))));
  },
});

function rowsOf({ capture, held, waking_off_for: offFor, ...status }: Status & { key: string }): string[][] {
  const wakers = status.wakers.map(({ role, pid, session }) => `${role} (pid ${pid}${session ? `, ${session}` : ""})`);
  const rows = [
    ["identity", `${status.name} (${SOURCES[status.source]})`],
    ["config", status.config],
    ["key", status.key],
    ["bus", `${status.endpoint}, topic ${status.topic}`],
    [
      "capture",
      capture.pid ? `${capture.state}, by ${capture.role} (pid ${capture.pid}) ${capture.error ?? ""}` : "none running",
    ],
    ["wakers", wakers.join(", ") || "none"],
    offFor !== undefined && ["waking", `off, until \`ntfy-bus wake on${offFor === "identity" ? " --identity" : ""}\``],
    ["unread", String(status.unread)],
    held.budget > 0 && ["held", `${held.budget} until the wake budget refills`],
    held.hops > 0 && ["held", `${held.hops} past the hop limit`],
    ["queued", `${status.queued} ${status.queue_error ?? ""}`],
    ...status.warnings.map((text) => ["warning", text]),
  ];
  return rows.filter((row) => row !== false);
}
