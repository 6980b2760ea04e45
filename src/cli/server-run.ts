import { BusError } from "../base/error.ts";
import { note, warn } from "../output/print.ts";
import { becomeServer, findNtfy } from "../setup/server/program.ts";
import { isComposed, requireSettings, serverPath } from "../setup/server/settings.ts";
import { defineCommand } from "./arguments.ts";

export default defineCommand({
  example: "ntfy-bus server run",
  args: {},
  async run() {
    const settings = requireSettings();
    if (isComposed())
      throw new BusError("usage", "This server runs in Docker.", `Run \`docker compose up\` in ${serverPath()}.`);
    const ntfy = findNtfy();
    if (ntfy.warning) warn(ntfy.warning);
    note(`Starting ntfy on ${settings["listen-http"]}.`);
    becomeServer(ntfy);
  },
});
