import { explain, toBusError } from "./base/error.ts";
import { dispatch } from "./cli/dispatch.ts";
import { log } from "./output/log.ts";

// Mail, keys and credentials are private, whatever the user's umask.
process.umask(0o077);

try {
  await dispatch(process.argv.slice(2));
} catch (error) {
  log.error(explain(error));
  log.debug((error as Error).stack ?? "");
  process.exitCode = toBusError(error).exitStatus;
}
process.exit();
