import { runProgram } from "../../base/program.ts";
import type { Identity } from "../../config/identity.ts";
import { findNtfy } from "../server/program.ts";
import { isComposed, readSettings } from "../server/settings.ts";
import { bashUnits, findServices, identityService, isInstalled, planService, serverService } from "../services/plan.ts";
import { type Finding, fault, ok, warning } from "./finding.ts";

export function* examineServices(identity: Identity): Generator<Finding> {
  const services = findServices();
  const { manager, answers } = services;
  const setup = `ntfy-bus setup${identity.source === "repo" ? " --repo" : ""}`;
  const wanted = [identityService(identity, "daemon"), identityService(identity, "capture"), serverService()];
  const installed = answers ? wanted.filter((service) => isInstalled(services, service)) : [];
  if (installed.length === 0) yield ok("units", "No service is in use. Open sessions capture for themselves.");
  for (const service of installed) {
    const [change] = planService(services, service).changes;
    const remedy = `Run \`${service.kind === "server" ? "ntfy-bus server init" : setup}\`. If it stops again, see its log.`;
    const state = change?.summary.startsWith("start") ? "is not running" : "has a stale unit";
    yield change ? fault("units", `${service.name} ${state}.`, remedy) : ok("units", `${service.name} is running.`);
  }
  if (installed.length > 0 && !manager.lingers()) {
    yield warning("units", "Services stop when you log out.", "Run: sudo loginctl enable-linger $USER");
  }

  for (const { path } of bashUnits(manager))
    yield fault("leftovers", `${path} is a unit of the bash version.`, `Run \`${setup}\`.`);
  if (/^[^#\n]*ntfy-poll-to-jsonl\.sh/m.test(runProgram(["crontab", "-l"]).output)) {
    yield fault(
      "leftovers",
      "cron runs the bash version's poller.",
      "With `crontab -e`, replace it by `ntfy-bus capture --once`.",
    );
  }
  const hole = readSettings() && !isComposed() && findNtfy().warning;
  if (hole)
    yield warning("server", hole, "Install the newer ntfy, then run `ntfy-bus server init` and restart the server.");
}
