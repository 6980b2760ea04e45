import capture from "../../../units/systemd/capture.service" with { type: "text" };
import timer from "../../../units/systemd/capture.timer" with { type: "text" };
import daemon from "../../../units/systemd/daemon.service" with { type: "text" };
import server from "../../../units/systemd/server.service" with { type: "text" };
import { type Outcome, runProgram } from "../../base/program.ts";
import { xdgConfigPath } from "../../config/paths.ts";
import { fill, type Manager } from "./manager.ts";

const systemctl = (...args: string[]): Outcome => runProgram(["systemctl", "--user", ...args]);
const uid = (): string => String(process.getuid?.());

export const systemd: Manager = {
  title: "systemd",
  folder: () => xdgConfigPath("systemd", "user"),
  answers: () => !systemctl("show-environment").problem,
  render({ name, kind, environment }) {
    const variables = Object.entries(environment).map((pair) => quote(pair.join("=")));
    const unit = fill({ daemon, capture, server }[kind], { PROGRAM: program(), ENVIRONMENT: variables.join(" ") });
    return kind === "capture" ? { [`${name}.service`]: unit, [`${name}.timer`]: timer } : { [`${name}.service`]: unit };
  },
  isRunning: (file) => !systemctl("is-active", "-q", file).problem,
  start: (file) =>
    systemctl("daemon-reload").problem ?? systemctl("enable", file).problem ?? systemctl("restart", file).problem,
  stop: (file) => void systemctl("disable", "--now", file),
  lingers: () => runProgram(["loginctl", "show-user", uid(), "--property=Linger"]).output.endsWith("yes"),
  linger: () => runProgram(["loginctl", "--no-ask-password", "enable-linger", uid()]).problem,
};

/** systemd refuses a program whose path has quotes or backslashes, so a shell is handed such a path as an argument. */
function program(): string {
  const path = process.execPath;
  if (!/["'\\$\p{Cc}]/u.test(path)) return quote(path);
  return `/bin/sh -c 'exec "$$0" "$$@"' ${quote(path).replaceAll("$", () => "$$")}`;
}

function quote(text: string): string {
  const hex = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return `"${text.replace(/["\\]|[^ -~\u0080-\uffff]/g, hex).replaceAll("%", "%%")}"`;
}
