import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { log } from "../output/log.ts";
import { becomeServer, findNtfy } from "../setup/server/program.ts";
import { isComposed, requireSettings, serverPath } from "../setup/server/settings.ts";

export const example = "ntfy-bus server run";

export default defineCommand({
  args: {},
  async run() {
    const settings = requireSettings();
    if (isComposed())
      throw new BusError("usage", "This server runs in Docker.", `Run \`docker compose up\` in ${serverPath()}.`);
    const ntfy = findNtfy();
    if (ntfy.warning) log.warn(ntfy.warning);
    log.info(`Starting ntfy on ${settings["listen-http"]}.`);
    becomeServer(ntfy);
  },
});
