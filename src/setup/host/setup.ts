import { BusError, hasCode } from "../../base/error.ts";
import { exists, MAX_FILE_BYTES } from "../../base/files.ts";
import { readFile, writeFile } from "../../base/state-folder.ts";
import { roundTrip } from "../../client/round-trip.ts";
import { LOCAL_ENDPOINT } from "../../config/endpoint.ts";
import { allIdentities, type Identity, loadHost, setupCommand } from "../../config/identity.ts";
import { envFiles, hostConfigPath } from "../../config/paths.ts";
import { programLink, programPath } from "../../config/program-path.ts";
import { sharedNameWarning } from "../../identity/trust.ts";
import { draftOf, encodeControl } from "../../protocol/encode.ts";
import { newId } from "../../protocol/packet.ts";
import { confirmMail } from "../../runtime/catch-up.ts";
import { mailboxOn, openBus } from "../../runtime/mailbox.ts";
import { formatSigningKey, parseSigningKey, signingKeyPath } from "../../store/signing-key.ts";
import { ntfyTransport } from "../../transport/ntfy.ts";
import { systemWorld } from "../../world/world.ts";
import { checkAccess, checkWithEnvironment, plainServer } from "../identity/access.ts";
import { type Choices, type Configuration, planConfig } from "../identity/configure.ts";
import { hasNewLogin, refuseClearText } from "../identity/credentials.ts";
import { tokenVariable } from "../identity/env-file.ts";
import { mintToken, PASSWORD_COST, usesPassword } from "../identity/token.ts";
import { type Change, carryOut, combine, writeLink } from "../plan/changes.ts";
import type { Harness } from "../plan/harness.ts";
import { recordWiring } from "../plan/journal.ts";
import { saveShellSecrets } from "../services/environment.ts";
import { planIdentityServices } from "../services/plan.ts";

const KEY_VARIABLE = "NTFY_BUS_SIGNING_KEY";

export interface Setup extends Choices {
  harnesses: Harness[];
  /** Left out, it is the one installed, or else the daemon. */
  service?: "daemon" | "capture" | "none";
  isDryRun?: boolean;
  allowsHttp?: boolean;
  /** Asked only where the bus is reached with a password. */
  wantsToken(): Promise<boolean>;
  tell(lines: string[]): Promise<void>;
  warn(text: string): void;
}

interface SetupPlan extends Configuration {
  /** The variables that its service will have. */
  serviceEnvironment?: Record<string, string>;
  savesSecrets: boolean;
}

/** Everything is planned before anything is written, so a file that does not parse stops it with nothing changed. */
export async function planSetup(setup: Setup): Promise<SetupPlan> {
  const config = await planConfig(setup);
  const { identity } = config;
  if (hasNewLogin(identity, config.busBefore)) refuseClearText(identity.bus.endpoint, setup.allowsHttp);
  const services = await planIdentityServices(identity, setup.service);
  const hasProcesses = setup.service !== "none" || setup.harnesses.length > 0;
  const secrets = hasProcesses && !setup.token ? await saveShellSecrets(identity) : [];
  const plan = combine(
    givenKey(identity),
    secrets,
    config,
    hasProcesses ? writeLink(programLink(), programPath()) : [],
    ...setup.harnesses.map((harness) => harness.install(identity)),
    services,
  );
  return { ...config, ...plan, serviceEnvironment: services.environment, savesSecrets: secrets.length > 0 };
}

/** Ends with a message going round the bus. */
export async function runSetup(setup: Setup): Promise<void> {
  const plan = await planSetup(setup);
  let { identity } = plan;
  if (!setup.isDryRun) await checkNewBus(plan, setup);
  // Noted first, so that `uninstall` finds each folder whatever the variables say by then.
  for (const { name, folder } of setup.isDryRun ? [] : setup.harnesses) {
    recordWiring({ harness: name, folder: folder(), stateDir: identity.host.stateDir });
  }
  await carryOut(plan, setup.isDryRun, setup.tell);
  if (plan.withheldFrom) await setup.tell([`The credentials for ${plan.withheldFrom} are not sent to this server.`]);
  const isOwnLogin = identity.bus.namedIn === identity.configPath;
  const hasPassword = isOwnLogin && !setup.token && (await usesPassword(identity));
  const swaps = hasPassword && (await setup.wantsToken());
  if (hasPassword && !swaps)
    await setup.tell([`${PASSWORD_COST} \`${setupCommand(identity, "--swap-password")}\` gets a token.`]);
  if (setup.isDryRun) return setup.tell(swaps ? ["would swap the password for a token"] : []);
  if (swaps) {
    const swap = await planConfig({ repo: setup.repo, token: await mintToken(identity) });
    await carryOut(swap, false, setup.tell);
    identity = swap.identity;
  }

  const { mailbox, milliseconds } = await roundTrip(openBus(systemWorld(), identity));
  await confirmMail(mailbox);
  checkWithEnvironment(identity, "The service", plan.serviceEnvironment);
  for (const harness of setup.harnesses) checkWithEnvironment(identity, harness.title, harness.environment?.());
  const sharedName = await sharedNameWarning(mailbox);
  if (sharedName) setup.warn(sharedName);
  if (setup.endpoint && !setup.repo) await bringAlong(identity, setup);
  await setup.tell([
    `${identity.name} is on the bus: a message went round ${identity.bus.endpoint} in ${milliseconds} ms.`,
  ]);
}

/** Asked before anything is written, so that a wrong address or a dead code cannot replace a bus that works. */
async function checkNewBus({ identity, withheldFrom, savesSecrets }: SetupPlan, setup: Setup): Promise<void> {
  const { endpoint, topic } = identity.bus;
  const isMove =
    (setup.endpoint || setup.topic || savesSecrets) && endpoint !== LOCAL_ENDPOINT && exists(hostConfigPath());
  if (!isMove && !setup.token) return;
  const server = setup.token ? { endpoint, authorize: async () => `Bearer ${setup.token}` } : plainServer(identity);
  const probe = draftOf(encodeControl(newId(), identity.name, "probe", "ntfy-bus is checking access."), topic);
  await checkAccess(server, topic)
    // An invitation's token may always write.
    .then(() => (setup.token ? undefined : ntfyTransport(server).publish(probe)))
    .catch((error: BusError) => {
      let { next } = error;
      if (setup.token && error.isFinal) next = "The code may have been revoked: ask for a new one.";
      if (withheldFrom && hasCode(error, "denied", "unauthorized")) {
        next = `It was not given the credentials for ${withheldFrom}. If they are for this server too, add --keep-credentials. Otherwise put its own token in ${envFiles()[0]} as ${tokenVariable(endpoint)}.`;
      }
      throw new BusError(error.code, error.message, `Nothing was changed. ${next}`);
    });
}

/** A throwaway machine gets the same key each time, or each run would look like a new sender. */
function givenKey({ host: { stateDir }, name }: Identity): Change[] {
  const given = process.env[KEY_VARIABLE];
  const text = given && formatSigningKey(parseSigningKey(given, KEY_VARIABLE));
  const path = signingKeyPath(stateDir, name);
  if (!text || text === readFile(stateDir, path, MAX_FILE_BYTES)) return [];
  return [{ summary: `write ${path}`, apply: () => writeFile(stateDir, path, text) }];
}

/** A repo follows the host onto a new bus, unless its config names an endpoint. */
async function bringAlong({ bus }: Identity, { tell, warn }: Setup): Promise<void> {
  for (const other of allIdentities(loadHost()).slice(1)) {
    await mailboxOn(openBus(systemWorld(), other));
    if (other.bus.endpoint === bus.endpoint && other.bus.topic === bus.topic)
      await tell([`${other.name} is on this bus too.`]);
    else
      warn(
        `${other.name} is left behind on ${other.bus.endpoint}. Remove endpoint from ${other.bus.namedIn}, then run \`ntfy-bus trust\` in ${other.root}.`,
      );
  }
}
