import { join } from "node:path";
import { BusError } from "../../base/error.ts";
import { isSameFile } from "../../base/files.ts";
import { findCheckout } from "../../config/checkout.ts";
import { LOCAL_ENDPOINT } from "../../config/endpoint.ts";
import type { Identity } from "../../config/identity.ts";
import { readRepoConfig, readWorktreeConfig } from "../../config/repo.ts";
import { serviceName } from "../../config/service-name.ts";
import { log } from "../../output/log.ts";
import { checkAccess, plainServer } from "../identity/access.ts";
import { type Change, combine, type Plan, remove, setAside, writeOwnFile } from "../plan/changes.ts";
import { homes, NETWORK_VARIABLES, shellSettings } from "./environment.ts";
import { launchd } from "./launchd.ts";
import { type Manager, type Service, type UnitFile, unitFiles } from "./manager.ts";
import { systemd } from "./systemd.ts";

export interface Services {
  manager: Manager;
  /** If not, units are still written, for the user to start later. */
  answers: boolean;
}

export function findServices(): Services {
  const manager = [systemd, launchd].find((candidate) => candidate.answers());
  return { manager: manager ?? (process.platform === "darwin" ? launchd : systemd), answers: manager !== undefined };
}

/** The service for one identity, and the removal of units that are of no more use. */
export async function planIdentityServices(
  identity: Identity,
  wanted: "daemon" | "capture" | "none" | undefined,
): Promise<Plan & { environment?: Record<string, string> }> {
  const services = findServices();
  if (wanted === "none") {
    const old = bashUnits(services.manager).map(({ name }) => name);
    const remark = `These units of the bash version are left as they are: ${old.join(", ")}. Stop them, or leave out --no-service.`;
    return { changes: [], remarks: old.length > 0 ? [remark] : [] };
  }
  const settings = await settingsFor(services, identity);
  const [daemon, timer] = [
    identityService(identity, "daemon", settings),
    identityService(identity, "capture", settings),
  ];
  const isTimed = wanted ? wanted === "capture" : installedUnits(services, timer).length > 0;
  const [service, other] = isTimed ? [timer, daemon] : [daemon, timer];
  const retired = bashUnits(services.manager).flatMap((unit) => [...stop(services, unit), setAside(unit.path)]);
  const others = "In each repo that has an identity, run `ntfy-bus trust` and then `ntfy-bus setup --repo`.";
  const orphans = orphanedUnits(services).filter(({ repo }) => repo !== identity.root);
  const plan = combine(
    { changes: retired, remarks: retired.length > 0 && !identity.host.isLocked ? [others] : [] },
    removeUnits(services, [...installedUnits(services, other), ...orphans]),
    planService(services, service),
  );
  return { ...plan, environment: service.environment };
}

export function identityService(
  identity: Identity,
  kind: "daemon" | "capture",
  settings: Record<string, string> = {},
): Service {
  const folder = identity.source === "repo" ? identity.root : undefined;
  const name = serviceName(identity) + (kind === "capture" ? "-capture" : "");
  const own = {
    ...homes(),
    ...(folder && { NTFY_POLL_REPO: folder }),
    EXPECT_AGENT: identity.name,
    NTFY_BUS_SERVICE: "1",
  };
  return { name, kind, folder, environment: { ...own, ...settings } };
}

/** What the identity's unit has from the shell in which it was set up. */
export function installedSettings(services: Services, identity: Identity): Record<string, string> {
  const units = (["daemon", "capture"] as const).flatMap((kind) =>
    installedUnits(services, identityService(identity, kind)),
  );
  const variables = units.flatMap(({ text }) => Object.entries(services.manager.environmentOf(text)));
  return Object.fromEntries(variables.filter(([name]) => name === "PATH" || NETWORK_VARIABLES.includes(name)));
}

/** A shell that lacks a setting takes it from the unit only if the server can be reached without it. */
async function settingsFor(services: Services, identity: Identity): Promise<Record<string, string>> {
  const [installed, shell] = [installedSettings(services, identity), shellSettings(identity)];
  if (identity.bus.endpoint === LOCAL_ENDPOINT || Object.keys(installed).every((name) => name in shell)) return shell;
  return checkAccess(plainServer(identity), identity.bus.topic).then(
    () => shell,
    () => ({ ...installed, ...shell }),
  );
}

/** Units of ours for a repo that is gone, or that has no identity of its own any more. */
export function orphanedUnits({ manager }: Services): (UnitFile & { repo: string })[] {
  const units = ourUnits(manager);
  return units.flatMap(({ name, text }) => {
    const repo = manager.environmentOf(text).NTFY_POLL_REPO;
    const isOfRepo = (unit: UnitFile): boolean => stem(unit.name) === stem(name);
    return repo && !hasOwnConfig(repo) ? units.filter(isOfRepo).map((unit) => ({ ...unit, repo })) : [];
  });
}

function hasOwnConfig(root: string): boolean {
  const checkout = findCheckout(root);
  if (checkout?.root !== root) return false;
  if (checkout.formerRoot) return true;
  try {
    return !!readWorktreeConfig(checkout) || readRepoConfig(checkout)?.root === root;
  } catch {
    // It has one that needs mending.
    return true;
  }
}

export function serverService(): Service {
  return { name: "ntfy-bus-server", kind: "server", environment: homes() };
}

export function installedUnits({ manager }: Services, service: Service): UnitFile[] {
  const files = manager.render(service);
  return ourUnits(manager).filter(({ name }) => name in files);
}

/** `mustRestart`: something that it reads only at its start has changed. */
export function planService(services: Services, service: Service, mustRestart = false): Plan {
  const { manager, answers } = services;
  const [folder] = manager.folders();
  const files = Object.entries(manager.render(service));
  const changes = files.flatMap(([name, text]) => writeOwnFile(join(folder, name), text, 0o644));
  const misplaced = installedUnits(services, service).filter(({ name, path }) => !isSameFile(path, join(folder, name)));
  changes.push(...misplaced.flatMap(({ path }) => remove(path)));
  const [unit = ""] = files.at(-1) ?? [];
  if (!answers) {
    const instead =
      service.kind === "server" ? "Start the server with `ntfy-bus server run`." : "Mail works without it.";
    return { changes, remarks: [`No service manager answers, so ${unit} is not started. ${instead}`] };
  }
  if (changes.some(({ obstacle }) => obstacle)) return { changes, remarks: [`Then run this again, to start ${unit}.`] };
  const start = (): void => {
    const problem = manager.start(unit);
    const next = "Fix that and run this again, or give --no-service.";
    if (problem) throw new BusError("other", `${manager.title} did not start ${unit}: ${problem}`, next);
  };
  if (changes.length > 0 || mustRestart || !manager.isRunning(unit))
    changes.push({ summary: `start ${unit}`, apply: start });
  const linger = (): void => {
    const problem = manager.linger();
    if (problem)
      log.warn(`Services stop when you log out (${problem}). To keep them: sudo loginctl enable-linger $USER`);
  };
  if (changes.length > 0 && !manager.lingers()) changes.push({ summary: "ask for lingering", apply: linger });
  return { changes, remarks: [] };
}

/** Stops and deletes these units, or all of ours. */
export function removeUnits(services: Services, units = ourUnits(services.manager)): Change[] {
  return units.flatMap((unit) => [...stop(services, unit), ...remove(unit.path)]);
}

function ourUnits(manager: Manager): UnitFile[] {
  return unitFiles(manager).filter(({ text }) => text.includes("Written by ntfy-bus setup."));
}

/** The bash version's poller and daemon would capture and notify a second time. */
export function bashUnits(manager: Manager): UnitFile[] {
  const units = unitFiles(manager);
  const stems = units
    .filter(({ text }) => /ntfy-poll-to-jsonl\.sh|bus-waker-daemon\.sh/.test(text))
    .map(({ name }) => stem(name));
  return units.filter((unit) => stems.includes(stem(unit.name)));
}

function stop({ manager, answers }: Services, { name }: UnitFile): Change[] {
  return answers ? [{ summary: `stop ${name}`, apply: () => manager.stop(name) }] : [];
}

function stem(name: string): string {
  return name.replace(/\.\w+$/, "");
}
