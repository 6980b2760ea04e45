import { runProgram } from "../../base/program.ts";
import { allIdentities, type Identity, setupCommand } from "../../config/identity.ts";
import { checkWithEnvironment } from "../identity/access.ts";
import { sharerOfPidfile } from "../identity/daemon-files.ts";
import { type Finding, fault, faultFrom, ok, planFault, warning } from "../plan/finding.ts";
import { findNtfy } from "../server/program.ts";
import { isComposed, readSettings } from "../server/settings.ts";
import {
  bashUnits,
  findServices,
  identityService,
  installedSettings,
  installedUnits,
  orphanedUnits,
  planService,
  serverService,
} from "../services/plan.ts";

/** `isServerUsable`: this shell gets through, so a service that does not is a fault of its own. */
export function* examineServices(identity: Identity, isServerUsable: boolean): Generator<Finding> {
  const services = findServices();
  const { manager, answers } = services;
  const setup = setupCommand(identity);
  const settings = installedSettings(services, identity);
  const wanted = [
    identityService(identity, "daemon", settings),
    identityService(identity, "capture", settings),
    serverService(),
  ];
  const installed = answers ? wanted.filter((service) => installedUnits(services, service).length > 0) : [];
  if (installed.length === 0) yield ok("units", "No service is in use. Open sessions capture for themselves.");
  for (const service of installed) {
    const [change] = planService(services, service).changes;
    const remedy = `Run \`${service.kind === "server" ? "ntfy-bus server init" : setup}\`. If it stops again, see its log.`;
    const state = change?.summary.startsWith("start") ? "is not running" : "has a stale unit";
    yield change
      ? planFault("units", `${service.name} ${state}.`, change, remedy)
      : ok("units", `${service.name} is running.`);
    try {
      if (service.kind !== "server" && isServerUsable)
        checkWithEnvironment(identity, service.name, service.environment);
    } catch (error) {
      yield faultFrom("units", error);
    }
  }
  for (const { name, repo } of orphanedUnits(services)) {
    yield fault(
      "units",
      `${name} is for ${repo}, which is gone or has no identity.`,
      `Run \`${setup}\`, which removes it.`,
    );
  }
  const sharer = sharerOfPidfile(identity, allIdentities(identity.host));
  if (sharer) {
    const problem = `${identity.name} and ${sharer.name} have the same waker.pidfile, so only one daemon can run.`;
    yield fault(
      "units",
      problem,
      `Run \`ntfy-bus setup --repo\` in ${(identity.source === "repo" ? identity : sharer).root}.`,
    );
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
