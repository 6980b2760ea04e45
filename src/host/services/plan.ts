import { rmSync } from "node:fs";
import { join } from "node:path";
import { BusError } from "../../base/error.ts";
import type { Identity } from "../../config/identity.ts";
import { busHome, userHome } from "../../config/paths.ts";
import { serviceName } from "../../config/service-name.ts";
import { warn } from "../../output/print.ts";
import { type Change, type Plan, setAside, writeFile } from "../changes.ts";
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

export function identityService(identity: Identity, kind: "daemon" | "capture"): Service {
  const repo = identity.source === "repo" && { NTFY_POLL_REPO: identity.root };
  const name = serviceName(identity) + (kind === "capture" ? "-capture" : "");
  return { name, kind, environment: { ...homes(), ...repo, EXPECT_AGENT: identity.name } };
}

export function serverService(): Service {
  return { name: "ntfy-bus-server", kind: "server", environment: homes() };
}

export function isInstalled({ manager }: Services, service: Service): boolean {
  return ourUnits(manager).some(({ name }) => name in manager.render(service));
}

/** `mustRestart`: something that it reads only at its start has changed. */
export function planService({ manager, answers }: Services, service: Service, mustRestart = false): Plan {
  const files = Object.entries(manager.render(service));
  const changes = files.flatMap(([name, text]) => writeFile(join(manager.folder(), name), text, { mode: 0o644 }));
  const [unit = ""] = files.at(-1) ?? [];
  if (!answers) {
    const instead =
      service.kind === "server" ? "Start the server with `ntfy-bus server run`." : "Mail works without it.";
    return { changes, remarks: [`No service manager answers, so ${unit} is not started. ${instead}`] };
  }
  const start = (): void => {
    const problem = manager.start(unit);
    const next = "Fix that and run this again, or give --no-service.";
    if (problem) throw new BusError("other", `${manager.title} did not start ${unit}: ${problem}`, next);
  };
  if (changes.length > 0 || mustRestart || !manager.isRunning(unit))
    changes.push({ summary: `start ${unit}`, apply: start });
  const linger = (): void => {
    const problem = manager.linger();
    if (problem) warn(`Services stop when you log out (${problem}). To keep them: sudo loginctl enable-linger $USER`);
  };
  if (changes.length > 0 && !manager.lingers()) changes.push({ summary: "ask for lingering", apply: linger });
  return { changes, remarks: [] };
}

/** Stops and deletes the units of one service, or all of ours. */
export function removeUnits(services: Services, service?: Service): Change[] {
  const units = ourUnits(services.manager).filter(({ name }) => !service || name in services.manager.render(service));
  return units.flatMap((unit) => [
    ...stop(services, unit),
    { summary: `remove ${unit.path}`, apply: () => rmSync(unit.path) },
  ]);
}

/** The bash version's poller and daemon would capture and notify a second time. */
export function retireBashUnits(services: Services): Change[] {
  return bashUnits(services.manager).flatMap((unit) => [...stop(services, unit), setAside(unit.path)]);
}

function ourUnits(manager: Manager): UnitFile[] {
  return unitFiles(manager).filter(({ text }) => text.includes("Written by ntfy-bus setup."));
}

export function bashUnits(manager: Manager): UnitFile[] {
  const units = unitFiles(manager);
  const stem = ({ name }: UnitFile): string => name.replace(/\.\w+$/, "");
  const stems = units.filter(({ text }) => /ntfy-poll-to-jsonl\.sh|bus-waker-daemon\.sh/.test(text)).map(stem);
  return units.filter((unit) => stems.includes(stem(unit)));
}

function stop({ manager, answers }: Services, { name }: UnitFile): Change[] {
  return answers ? [{ summary: `stop ${name}`, apply: () => manager.stop(name) }] : [];
}

function homes(): Record<string, string> {
  return { HOME: userHome(), ...(process.env.NTFY_HOME && { NTFY_HOME: busHome() }) };
}
