import { truncateSync } from "node:fs";
import { createConsola, LogLevels } from "consola/core";
import { statOf } from "../base/files.ts";
import { withoutControls } from "./quote.ts";

const MAX_LOG_BYTES = 1024 * 1024;
const PREFIXES: Record<string, string> = { fatal: "FATAL: ", error: "ntfy-bus: ", warn: "warning: ", debug: "debug: " };

/** Everything that is not a command's result goes through here, to stderr. */
export const log = createConsola({
  level: process.env.NTFY_BUS_DEBUG ? LogLevels.debug : LogLevels.info,
  // A repeated line is said again at once, since the process may exit before consola would sum it up.
  throttle: 0,
  reporters: [{ log: ({ type, args }) => writeLine((PREFIXES[type] ?? "") + args.join(" ")) }],
});

function writeLine(text: string): void {
  // launchd appends a service's stderr to a file for ever.
  const file = process.env.NTFY_BUS_LOG;
  if (file && (statOf(file)?.size ?? 0) > MAX_LOG_BYTES) truncateSync(file);
  // Bun.write would finish a write to a file later, perhaps after the exit. The reset takes away console's red.
  console.error((Bun.enableANSIColors && process.stderr.isTTY ? "\x1b[0m" : "") + withoutControls(text));
}
