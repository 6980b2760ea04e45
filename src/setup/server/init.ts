import { BusError } from "../../base/error.ts";
import { isLoopback } from "../../base/network.ts";
import { planSetup, runSetup, type Setup } from "../host/setup.ts";
import { carryOut, combine, writeLink } from "../plan/changes.ts";
import { findServices, planService, serverService } from "../services/plan.ts";
import { addTier, composeUp, findNtfy, isUp, untilUp, withServer } from "./program.ts";
import { isComposed, ownUrl, planSettings, readSettings, type ServerChoices, serverPath } from "./settings.ts";
import { admit } from "./users.ts";

const IOS_REMARK =
  "For iOS, each message's id and a hash of its topic's URL go to ntfy.sh, which wakes the app. Titles and bodies do not leave this host. ntfy.sh takes about 250 such requests a day; receipts and parts count too.";

/** Configures the fleet's ntfy, starts it where a service manager can, and joins this host to it. */
export async function initServer(choices: ServerChoices, given: Setup): Promise<void> {
  const ntfy = choices.compose || isComposed() ? undefined : findNtfy();
  const { settings, changes } = planSettings(choices);
  const setup = { ...given, endpoint: ownUrl(settings), allowsHttp: true };
  // Any token stands in for the one that the server will give, so that no other credentials are looked for.
  const { identity } = await planSetup({ ...setup, token: "tk_" });
  const services = ntfy && setup.service !== "none" ? findServices() : undefined;
  const isChanged = changes.length > 0;
  const wasUp = await isUp(settings);
  if (wasUp && readSettings()?.["listen-http"].split(":").at(-1) !== settings["listen-http"].split(":").at(-1)) {
    throw new BusError(
      "usage",
      `Another server is listening at ${ownUrl(settings)}.`,
      "Choose a free port with --listen HOST:PORT.",
    );
  }
  const plan = combine(
    { changes, remarks: choices.ios ? [IOS_REMARK] : [] },
    ntfy ? writeLink(serverPath("ntfy"), ntfy.path) : [],
    !ntfy && isChanged ? [{ summary: "start the container", apply: () => composeUp(settings) }] : [],
    services ? planService(services, serverService(), isChanged) : [],
  );
  if (ntfy?.warning) setup.warn(ntfy.warning);
  await carryOut(plan, setup.isDryRun, setup.tell);
  if (setup.isDryRun) return runSetup({ ...setup, token: "tk_" });

  if (services?.answers) await untilUp(settings);
  await withServer(settings, async () => {
    addTier();
    await runSetup({ ...setup, token: (await admit(settings, identity.name, identity.bus.topic)).token });
  });
  const isByHand = ntfy && !services?.answers;
  if (isByHand && !wasUp) await setup.tell(["The server is not running now. Start it with `ntfy-bus server run`."]);
  if (isByHand && wasUp && isChanged)
    await setup.tell(["Restart `ntfy-bus server run` for the new settings to count."]);
  const next = isLoopback(settings["base-url"])
    ? "Only this machine can reach it. For others, run this again with --listen or --base-url."
    : `Other hosts reach it at ${settings["base-url"]}. Bring one in with \`ntfy-bus invite NAME\`.`;
  await setup.tell([next]);
}
