import { join } from "node:path";
import capture from "../../../units/systemd/capture.service" with { type: "text" };
import timer from "../../../units/systemd/capture.timer" with { type: "text" };
import daemon from "../../../units/systemd/daemon.service" with { type: "text" };
import server from "../../../units/systemd/server.service" with { type: "text" };
import { type Outcome, runProgram } from "../../base/program.ts";
import { userHome, xdgConfigHome } from "../../config/paths.ts";
import { programPath } from "../../config/program-path.ts";
import { fill, type Manager } from "./manager.ts";

const systemctl = (...args: string[]): Outcome => runProgram(["systemctl", "--user", ...args]);
const uid = (): string => String(process.getuid?.());

let unitFolders: [string, ...string[]] | undefined;

export const systemd: Manager = {
  title: "systemd",
  folders() {
    unitFolders ??= findUnitFolders();
    return unitFolders;
  },
  answers: () => !systemctl("show-environment").problem,
  render({ name, kind, environment, folder = "/" }) {
    const variables = Object.entries(environment).map((pair) => quote(pair.join("=")));
    // A condition takes no quoting, so a folder that it cannot spell is left to the command itself.
    const FOLDER = /\p{Cc}|[\s\\]$/u.test(folder) ? "/" : folder.replaceAll("%", "%%");
    const values = { PROGRAM: program(), ENVIRONMENT: variables.join(" "), FOLDER };
    const unit = fill({ daemon, capture, server }[kind], values);
    return kind === "capture" ? { [`${name}.service`]: unit, [`${name}.timer`]: timer } : { [`${name}.service`]: unit };
  },
  environmentOf(unit) {
    const words =
      unit
        .match(/^Environment=.*$/gm)
        ?.join(" ")
        .matchAll(/"(\w+)=([^"]*)"/g) ?? [];
    return Object.fromEntries([...words].map(([, key, value = ""]) => [key, unescaped(value.replaceAll("%%", "%"))]));
  },
  isRunning: (file) => !systemctl("is-active", "-q", file).problem,
  start: (file) =>
    systemctl("daemon-reload").problem ?? systemctl("enable", file).problem ?? systemctl("restart", file).problem,
  stop(file) {
    systemctl("disable", "--now", file);
    // Or a unit that has failed would stay in systemd's list after its file is gone.
    systemctl("reset-failed", file);
  },
  lingers: () => runProgram(["loginctl", "show-user", uid(), "--property=Linger"]).output.endsWith("yes"),
  linger: () => runProgram(["loginctl", "--no-ask-password", "enable-linger", uid()]).problem,
};

/** The manager did not start from this shell, so its XDG_CONFIG_HOME may be another. Its search path tells. */
function findUnitFolders(): [string, ...string[]] {
  const [, given = ""] = /^XDG_CONFIG_HOME=(.*)$/m.exec(systemctl("show-environment").output) ?? [];
  const own = given.startsWith("$'") ? unescaped(given.slice(2, -1)) : given;
  const homes = [own, join(userHome(), ".config"), xdgConfigHome()].filter(Boolean);
  const folders = [...new Set(homes.map((home) => join(home, "systemd", "user")))];
  const searched = unescaped(systemctl("show", "--property=UnitPath").output);
  const first = folders.find((folder) => searched.includes(`${folder}.control`)) ?? (folders[0] as string);
  return [first, ...folders.filter((folder) => folder !== first)];
}

function unescaped(text: string): string {
  return text.replace(
    /\\(?:x([\da-f]{2})|(.))/g,
    (_, hex, other) => other ?? String.fromCharCode(Number.parseInt(hex, 16)),
  );
}

/** systemd refuses a program whose path has quotes or backslashes, so a shell is handed such a path as an argument. */
function program(): string {
  const path = programPath();
  if (!/["'\\$\p{Cc}]/u.test(path)) return quote(path);
  return `/bin/sh -c 'exec "$$0" "$$@"' ${quote(path).replaceAll("$", () => "$$")}`;
}

function quote(text: string): string {
  const hex = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return `"${text.replace(/["\\]|[^ -~\u0080-\uffff]/g, hex).replaceAll("%", "%%")}"`;
}
