import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { isLoopback } from "../base/network.ts";
import { identityAt, loadHost } from "../config/identity.ts";
import { log } from "../output/log.ts";
import { printJson, printLines } from "../output/print.ts";
import { nameKey } from "../protocol/names.ts";
import { refuseClearText } from "../setup/identity/credentials.ts";
import { formatCode } from "../setup/server/invitation.ts";
import { withServer } from "../setup/server/program.ts";
import { requireSettings, type Settings } from "../setup/server/settings.ts";
import { admit, type Login, revoke } from "../setup/server/users.ts";
import { JSON_FLAG } from "./arguments.ts";
import { HTTP_FLAG } from "./setting-up.ts";

export const example = "ntfy-bus invite Bob\nntfy-bus invite --phone\nntfy-bus invite --revoke Bob";

export default defineCommand({
  args: {
    name: { type: "positional", required: false, description: "The new host's name" },
    revoke: { type: "boolean", description: "Withdraw the invitation, and close that host's streams" },
    phone: { type: "boolean", description: "Print a login and a QR code for the ntfy app" },
    local: { type: "boolean", description: "Allow a loopback address, for another user of this machine" },
    ...HTTP_FLAG,
    ...JSON_FLAG,
  },
  async run({ args }) {
    const name = args.name ?? (args.phone ? "Phone" : undefined);
    if (!name) throw new BusError("usage", "NAME is missing.", "See `ntfy-bus invite --help`.");
    const settings = requireSettings();
    const own = identityAt(loadHost());
    if (nameKey(name) === nameKey(own.name)) throw new BusError("usage", `${name} is this host.`, "Give another name.");
    if (args.revoke) {
      await withServer(settings, () => revoke(settings, name));
      return args.json ? printJson([{ name, revoked: true }]) : printLines([`${name} can no longer send or receive.`]);
    }
    const [endpoint, { topic }] = [settings["base-url"], own.bus];
    if (isLoopback(endpoint) && !args.local) {
      const next =
        "Run `ntfy-bus server init` with --listen or --base-url. For another user of this machine, give --local.";
      throw new BusError("usage", `No other machine can reach ${endpoint}.`, next);
    }
    refuseClearText(endpoint, args["allow-http"]);
    const login = await withServer(settings, () => admit(settings, name, topic));
    const code = formatCode({ endpoint, topic, name, token: login.token });
    const forPhone = args.phone && { username: login.user, password: login.password };
    if (args.json) return printJson([{ name, code, endpoint, topic, ...forPhone }]);
    if (args.phone) return printLines(await phoneGuide(settings, topic, login, `${name}->${own.name}`));
    log.info(
      `On that host, run \`ntfy-bus join\` and paste this code. It is a secret: it lets ${name} in until it is revoked.`,
    );
    await printLines([code]);
  },
});

async function phoneGuide(
  settings: Settings,
  topic: string,
  { user, password }: Login,
  route: string,
): Promise<string[]> {
  const endpoint = settings["base-url"];
  const link = `ntfy://${new URL(endpoint).host}/${topic}${endpoint.startsWith("http:") ? "?secure=false" : ""}`;
  return [
    "In the ntfy app, subscribe with these. On Android, the QR code fills in the server and the topic.",
    ...Object.entries({ server: endpoint, topic, username: user, password }).map(
      ([key, value]) => `  ${key.padEnd(10)}${value}`,
    ),
    (await import("uqr")).renderUnicodeCompact(link, { border: 2 }),
    `A phone app may not be able to publish. To answer, open ${endpoint}/${topic} in a browser and sign in.`,
    `Open the publish dialog there, and give it a title such as: ${route}: subject`,
    ...(settings["upstream-base-url"]
      ? []
      : ["Prompt notifications on iOS are off. `ntfy-bus server init --ios` turns them on."]),
  ];
}
