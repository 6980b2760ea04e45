// `bun run test:harness [files]` drives real clients on a mock model, where they can reach nothing but loopback.
import { binary, ROOT } from "../../support/binary.ts";
import { getNtfy } from "../../support/get-ntfy.ts";
import { installClients } from "./clients.ts";
import { isolated } from "./isolation.ts";

const given = process.argv.slice(2);
const command = [process.execPath, "test", "--parallel=2", "--timeout=90000"];
const env = { NTFY_BIN: await getNtfy(), NTFY_BUS_BIN: binary() };
installClients();
const child = Bun.spawn(isolated([...command, ...(given.length > 0 ? given : ["./test/harness/"])], env), {
  cwd: ROOT,
  stdio: ["ignore", "inherit", "inherit"],
});
process.exit(await child.exited);
