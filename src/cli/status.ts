import { defineCommand } from "citty";
import { Client } from "../client/client.ts";
import type { Status } from "../client/status.ts";
import { printJson, printLines } from "../output/print.ts";
import { columns } from "../output/words.ts";
import { systemWorld } from "../world/world.ts";
import { JSON_FLAG } from "./arguments.ts";

const SOURCES: Record<string, string> = {
  host: "the host's identity; the host is locked, so repo configs are ignored",
  repo: "this repo's identity",
  fallback: "the host's identity, as this folder has none",
};

export const example = "ntfy-bus status --json";

export default defineCommand({
  args: JSON_FLAG,
  async run({ args: { json } }) {
    const status = await (await Client.open(systemWorld())).status();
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
