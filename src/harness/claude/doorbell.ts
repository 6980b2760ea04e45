import { readFileSync, renameSync, rmSync } from "node:fs";
import { hasCode } from "../../base/error.ts";
import { findHost } from "../../config/identity.ts";
import { currentSession, sessionFile } from "../../config/session.ts";
import { fileSignal } from "../../store/change-signal.ts";
import { readHookInput } from "./hook-io.ts";

/** The FileChanged hook. Taking the notice tells the ringer that the doorbell works; an empty one is only a test. */
export async function answerDoorbell(): Promise<"wake" | undefined> {
  const session = currentSession();
  const { file_path } = await readHookInput();
  const host = findHost();
  // The hook also runs for files that others have asked Claude Code to watch.
  if (!session || !host || file_path !== sessionFile(session, "doorbell")) return undefined;
  const path = sessionFile(session, "notice");
  const taken = `${path}.${process.pid}`;
  try {
    renameSync(path, taken);
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  }
  const notice = readFileSync(taken, "utf8");
  rmSync(taken);
  fileSignal(host.stateDir).send();
  if (notice === "") return undefined;
  await Bun.write(Bun.stderr, notice);
  return "wake";
}
