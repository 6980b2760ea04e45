import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { findVariable } from "../config/variables.ts";
import { initServer } from "../setup/server/init.ts";
import { readSettings, tailscaleListen } from "../setup/server/settings.ts";
import { askYes, mayAsk } from "./prompts.ts";
import { SETUP_FLAGS, setupFrom } from "./setting-up.ts";

export const example =
  "ntfy-bus server init --listen 100.64.0.1:2586\nntfy-bus server init --base-url https://ntfy.example.com";

export default defineCommand({
  args: {
    listen: { type: "string", valueHint: "HOST:PORT", description: "Where it listens (default 127.0.0.1:2586)" },
    "base-url": { type: "string", valueHint: "URL", description: "Where others reach it, if that is somewhere else" },
    topic: { type: "string", valueHint: "T", description: "The topic (default agent-bus)" },
    ios: { type: "boolean", description: "Wake the iOS app through ntfy.sh" },
    postgres: { type: "boolean", description: "Keep mail and users in the PostgreSQL database at NTFY_DATABASE_URL" },
    compose: { type: "boolean", description: "Run it with Docker Compose" },
    ...SETUP_FLAGS,
  },
  async run({ args }) {
    const { ios, compose, topic } = args;
    const databaseUrl = args.postgres ? await postgresUrl() : undefined;
    const listen = args.listen ?? (mayAsk(args.yes) && !args["base-url"] ? await offerTailscale() : undefined);
    await initServer(
      { listen, baseUrl: args["base-url"], ios, compose, databaseUrl },
      { ...(await setupFrom(args)), topic },
    );
  },
});

async function offerTailscale(): Promise<string | undefined> {
  const address = readSettings() ? undefined : tailscaleListen();
  return address && (await askYes(`Listen on this host's Tailscale address, ${address}?`, true)) ? address : undefined;
}

/** Not a flag, since it holds a password. */
async function postgresUrl(): Promise<string> {
  const url = (await findVariable("NTFY_DATABASE_URL"))?.value;
  if (url && /^postgres(?:ql)?:\/\//.test(url)) return url;
  const next = "Set it to a postgres:// URL, in the environment or in ~/.claude/.env.";
  throw new BusError("usage", "--postgres needs NTFY_DATABASE_URL.", next);
}
