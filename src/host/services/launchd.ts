import { join } from "node:path";
import capture from "../../../units/launchd/capture.plist" with { type: "text" };
import daemon from "../../../units/launchd/daemon.plist" with { type: "text" };
import server from "../../../units/launchd/server.plist" with { type: "text" };
import { type Outcome, runProgram } from "../../base/program.ts";
import { userHome } from "../../config/paths.ts";
import { fill, type Manager } from "./manager.ts";

const launchctl = (...args: string[]): Outcome => runProgram(["launchctl", ...args]);
const domain = (): string => `gui/${process.getuid?.()}`;
const target = (file: string): string => `${domain()}/${file.replace(/\.plist$/, "")}`;

export const launchd: Manager = {
  title: "launchd",
  folder: () => join(userHome(), "Library", "LaunchAgents"),
  answers: () => !launchctl("print", domain()).problem,
  render({ name, kind, environment }) {
    const label = `local.${name}`;
    const log = join(userHome(), "Library", "Logs", `${name}.log`);
    const variables = Object.entries({ ...environment, NTFY_BUS_LOG: log }).map(
      ([key, value]) => `<key>${key}</key><string>${Bun.escapeHTML(value)}</string>`,
    );
    const values = { PROGRAM: Bun.escapeHTML(process.execPath), LOG: Bun.escapeHTML(log), LABEL: label };
    return {
      [`${label}.plist`]: fill({ daemon, capture, server }[kind], { ...values, ENVIRONMENT: variables.join("") }),
    };
  },
  isRunning(file) {
    const { problem, output } = launchctl("print", target(file));
    return !problem && !/state = spawn scheduled/.test(output);
  },
  start(file) {
    this.stop(file);
    return (
      launchctl("enable", target(file)).problem ?? launchctl("bootstrap", domain(), join(this.folder(), file)).problem
    );
  },
  stop(file) {
    // By its file, since the label of someone else's unit need not match its name.
    launchctl("bootout", domain(), join(this.folder(), file));
    // It returns before the job has gone, and a bootstrap in that time fails.
    for (let tries = 0; tries < 20 && !launchctl("print", target(file)).problem; tries++) Bun.sleepSync(100);
  },
  lingers: () => true,
  linger: () => undefined,
};
