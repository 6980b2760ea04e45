import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { hasCode } from "../../base/error.ts";
import { loadHost } from "../../config/identity.ts";
import { bellPath } from "../../config/paths.ts";
import { currentSession, sessionFile } from "../../config/session.ts";
import { readHookInput } from "./hook-io.ts";

/** The FileChanged hook. Taking the notice tells the ringer that the doorbell works; an empty one is only a test. */
export async function answerDoorbell(): Promise<"wake" | undefined> {
  const session = currentSession();
  const [{ file_path }, host] = await Promise.all([readHookInput(), loadHost().catch(() => undefined)]);
  // The hook also runs for files that others have asked Claude Code to watch.
  if (!session || !host || file_path !== sessionFile(host.stateDir, session, "doorbell")) return undefined;
  const path = sessionFile(host.stateDir, session, "notice");
  const taken = `${path}.${process.pid}`;
  try {
    renameSync(path, taken);
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  }
  const notice = readFileSync(taken, "utf8");
  rmSync(taken);
  writeFileSync(bellPath(host.stateDir), ".");
  if (notice === "") return undefined;
  await Bun.write(Bun.stderr, notice);
  return "wake";
}
