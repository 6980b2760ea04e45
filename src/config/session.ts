import { readText } from "../base/files.ts";
import { writeWhole } from "../base/write-file.ts";
import { privatePath } from "./paths.ts";

/** One conversation of a harness. */
export interface Session {
  /** Safe as a file name. */
  key: string;
  harness: string;
  /** The harness's process, where it is known. */
  pid?: number;
}

/** An id that is a number is the harness's pid. */
export function makeSession(harness: string, id: string): Session {
  const pid = (/^\d+$/.test(id) && Number(id)) || undefined;
  return { key: `${harness}-${id}`.replace(/[^\w-]/g, "_").slice(0, 120), harness, pid };
}

/** The session that this process runs in, by what its harness puts in the environment. */
export function currentSession(): Session | undefined {
  const { NTFY_BUS_SESSION, CODEX_THREAD_ID, CLAUDE_PID, CLAUDE_CODE_SESSION_ID } = process.env;
  if (NTFY_BUS_SESSION) {
    const [harness = "", ...id] = NTFY_BUS_SESSION.split(":");
    return makeSession(harness, id.join(":"));
  }
  if (CODEX_THREAD_ID) return makeSession("codex", CODEX_THREAD_ID);
  // Claude Code's session id changes with /clear. Its process does not.
  if (CLAUDE_PID) return makeSession("claude", CLAUDE_PID);
  return CLAUDE_CODE_SESSION_ID ? makeSession("claude", CLAUDE_CODE_SESSION_ID) : undefined;
}

export const SESSION_FILES = ["project", "doorbell", "notice", "told"] as const;

/** A session's `project` file holds the folder that it started in, so that its identity outlasts a `cd`. */
export function sessionFile(session: Session, kind: (typeof SESSION_FILES)[number]): string {
  return privatePath("sessions", `${session.key}.${kind}`);
}

/** A harness's shell commands are not told the project's folder, and may run anywhere. */
export function pinProject(session: Session, folder: string): void {
  const path = sessionFile(session, "project");
  if (readText(path) !== folder) writeWhole(path, folder);
}
