import { explain, toBusError } from "./base/error.ts";
import { dispatch } from "./cli/dispatch.ts";
import { note } from "./output/print.ts";

// Mail, keys and credentials are private, whatever the user's umask.
process.umask(0o077);

try {
  process.exit(await dispatch(process.argv.slice(2)));
} catch (error) {
  note(`ntfy-bus: ${explain(error)}`);
  if (process.env.NTFY_BUS_DEBUG) console.error(error);
  process.exit(toBusError(error).exitStatus);
}
