import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { explain } from "../../base/error.ts";
import { exists, readText } from "../../base/files.ts";
import { commandLineOf } from "../../base/process.ts";
import { writeWhole } from "../../base/write-file.ts";
import { type Host, loadHost, selectIdentity } from "../../config/identity.ts";
import { hostConfigPath } from "../../config/paths.ts";
import { currentSession, pinProject, type Session, sessionFile } from "../../config/session.ts";
import { oneLine } from "../../output/quote.ts";
import { answerHook } from "./hook-io.ts";

export const ARM_REQUEST =
  "[bus-waker] Nothing can wake this session for ntfy-bus mail. Run `ntfy-bus wait` now with the Bash tool, as a " +
  "background task, then go on with the prompt. When it exits, run `ntfy-bus inbox` and start it again.";

/** Pins the session's identity, has Claude Code watch its doorbell, and starts the process that rings it. */
export async function onSessionStart(): Promise<void> {
  if (!exists(hostConfigPath())) return;
  let host: Host;
  try {
    host = loadHost();
  } catch (error) {
    return answerHook("SessionStart", {}, refusal(error));
  }
  const session = currentSession();
  // A client that does not name its process cannot be served by one that must end with it.
  if (!session?.pid) return answerHook("SessionStart", { additionalContext: ARM_REQUEST });

  if (!host.isLocked) pinProject(session, process.env.CLAUDE_PROJECT_DIR || process.cwd());
  let problem: string | undefined;
  try {
    selectIdentity(host);
  } catch (error) {
    problem = untold(session, refusal(error));
  }
  const watchPaths = isOneShot(session.pid) ? undefined : doorbellOf(session);
  if (watchPaths) startRinger();
  await answerHook("SessionStart", { watchPaths, additionalContext: problem }, problem);
}

/** Claude Code drops the watch when the model changes folder. */
export async function onCwdChanged(): Promise<void> {
  const session = currentSession();
  if (!exists(hostConfigPath()) || !session?.pid || isOneShot(session.pid)) return;
  await answerHook("CwdChanged", { watchPaths: doorbellOf(session) });
}

/** `claude -p` answers once and ends. With streamed input it is a session like any other. */
export function isOneShot(pid: number): boolean {
  const attended = process.env.CLAUDE_CODE_SESSION_ATTENDED;
  if (attended === "1") return false;
  const commandLine = commandLineOf(pid);
  if (/\s--input-format[ =]stream-json\s/.test(commandLine)) return false;
  return attended === "0" || /\s(?:-p|--print)\s/.test(commandLine);
}

/** If the session has one already, the new one ends at once. */
export function startRinger(): void {
  Bun.spawn([process.execPath, "hook", "ringer"], { detached: true, stdio: ["ignore", "ignore", "ignore"] }).unref();
}

function doorbellOf(session: Session): string[] {
  const path = sessionFile(session, "doorbell");
  // In place, since a watch would not follow a new file.
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, ".");
  return [path];
}

function refusal(error: unknown): string {
  return `ntfy-bus is off in this session. ${oneLine(explain(error), 600)}`;
}

/** This hook runs again after /clear and /compact. */
function untold(session: Session, text: string): string | undefined {
  const path = sessionFile(session, "told");
  if (readText(path) === text) return undefined;
  writeWhole(path, text);
  return text;
}
