import { runProgram } from "../base/program.ts";
import { configuredPath } from "../config/identity.ts";
import { serviceName } from "../config/service-name.ts";
import type { Mailbox } from "../identity/world.ts";
import { liveResidents } from "../store/residents.ts";
import { matchingPid, readPid } from "./pidfile.ts";

/** The unit that the bash version installed, and that its configs name. Ours takes its place. */
const REPLACED_UNIT = "bus-waker.service";

export function isDaemonRunning({ identity, store, member }: Mailbox, mode: "systemd" | "pidfile"): boolean {
  const { systemd_unit, pidfile } = identity.config.waker;
  if (mode === "systemd") {
    const ours = systemd_unit === REPLACED_UNIT ? [`${serviceName(identity)}.service`] : [];
    return !runProgram(["systemctl", "--user", "is-active", "-q", "--", systemd_unit, ...ours]).problem;
  }
  const path = configuredPath(identity, pidfile);
  if (!path) return false;
  const pid = readPid(identity, path);
  const isOurs = liveResidents(store, member.id).some((row) => row.role === "daemon" && row.pid === pid);
  return isOurs || matchingPid(identity, path) !== undefined;
}
