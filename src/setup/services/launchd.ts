import { join } from "node:path";
import capture from "../../../units/launchd/capture.plist" with { type: "text" };
import daemon from "../../../units/launchd/daemon.plist" with { type: "text" };
import server from "../../../units/launchd/server.plist" with { type: "text" };
import { type Outcome, runProgram } from "../../base/program.ts";
import { userHome } from "../../config/paths.ts";
import { programPath } from "../../config/program-path.ts";
import { fill, type Manager } from "./manager.ts";

const launchctl = (...args: string[]): Outcome => runProgram(["launchctl", ...args]);
const domain = (): string => `gui/${process.getuid?.()}`;
const target = (file: string): string => `${domain()}/${file.replace(/\.plist$/, "")}`;
const agents = (): string => join(userHome(), "Library", "LaunchAgents");
const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'", "&amp;": "&" };

export const launchd: Manager = {
  title: "launchd",
  folders: () => [agents()],
  answers: () => !launchctl("print", domain()).problem,
  render({ name, kind, environment, folder = "/" }) {
    const label = `local.${name}`;
    const log = join(userHome(), "Library", "Logs", `${name}.log`);
    const variables = Object.entries({ ...environment, NTFY_BUS_LOG: log }).map(
      ([key, value]) => `<key>${key}</key><string>${Bun.escapeHTML(value)}</string>`,
    );
    const values = {
      PROGRAM: Bun.escapeHTML(programPath()),
      FOLDER: Bun.escapeHTML(folder),
      LOG: Bun.escapeHTML(log),
      LABEL: label,
    };
    return {
      [`${label}.plist`]: fill({ daemon, capture, server }[kind], { ...values, ENVIRONMENT: variables.join("") }),
    };
  },
  environmentOf(unit) {
    const variables = /<key>EnvironmentVariables<\/key>\s*<dict>(.*?)<\/dict>/s.exec(unit)?.[1] ?? "";
    const pairs = variables.matchAll(/<key>(\w+)<\/key>\s*<string>([^<]*)<\/string>/g);
    const plain = (text = ""): string => text.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity);
    return Object.fromEntries([...pairs].map(([, key, value]) => [key, plain(value)]));
  },
  isRunning(file) {
    const { problem, output } = launchctl("print", target(file));
    return !problem && !/state = spawn scheduled/.test(output);
  },
  start(file) {
    this.stop(file);
    return launchctl("enable", target(file)).problem ?? launchctl("bootstrap", domain(), join(agents(), file)).problem;
  },
  stop(file) {
    // By its file, since the label of someone else's unit need not match its name.
    launchctl("bootout", domain(), join(agents(), file));
    // It returns before the job has gone, and a bootstrap in that time fails.
    for (let tries = 0; tries < 20 && !launchctl("print", target(file)).problem; tries++) Bun.sleepSync(100);
  },
  lingers: () => true,
  linger: () => undefined,
};
