import { BusError } from "../base/error.ts";
import { exists } from "../base/files.ts";
import { loadAuthorization } from "../config/credentials.ts";
import { LOCAL_ENDPOINT } from "../config/endpoint.ts";
import { type Identity, loadHost } from "../config/identity.ts";
import { hostConfigPath } from "../config/paths.ts";
import { formatSigningKey, parseSigningKey, signingKeyPath } from "../config/signing-key.ts";
import { confirmReading } from "../mail/capture/refresh.ts";
import { roundTrip } from "../mail/capture/round-trip.ts";
import { mailboxOf } from "../mail/mailbox.ts";
import { sharedNameWarning } from "../mail/trust.ts";
import { noteDraft } from "../protocol/envelope.ts";
import { ntfyTransport, REQUEST_PATIENCE } from "../transport/ntfy.ts";
import { readJson, request } from "../transport/ntfy-http.ts";
import { type Change, carryOut, combine, type Plan, writeFile } from "./changes.ts";
import { type Choices, planConfig } from "./configure.ts";
import type { Harness } from "./harness.ts";
import { allIdentities } from "./identities.ts";
import {
  bashUnits,
  findServices,
  identityService,
  isInstalled,
  planService,
  removeUnits,
  retireBashUnits,
} from "./services/plan.ts";
import { mintToken, PASSWORD_COST, usesPassword } from "./token.ts";

const KEY_VARIABLE = "NTFY_BUS_SIGNING_KEY";

export interface Setup extends Choices {
  harnesses: Harness[];
  /** Left out, it is the one installed, or else the daemon. */
  service?: "daemon" | "capture" | "none";
  isDryRun?: boolean;
  /** Asked only where the bus is reached with a password. */
  wantsToken(): Promise<boolean>;
  tell(lines: string[]): Promise<void>;
  warn(text: string): void;
}

/** Everything is planned before anything is written, so a file that does not parse stops it with nothing changed. */
export async function planSetup(setup: Setup): Promise<Plan & { identity: Identity }> {
  const { identity, ...config } = await planConfig(setup);
  const wiring = setup.harnesses.map((harness) => harness.install(identity));
  return { identity, ...combine(givenKey(identity), config, ...wiring, planServices(identity, setup.service)) };
}

/** Ends with a message going round the bus. */
export async function runSetup(setup: Setup): Promise<void> {
  const plan = await planSetup(setup);
  let { identity } = plan;
  if (!setup.isDryRun) await checkNewBus(identity, setup);
  await carryOut(plan, setup.isDryRun, setup.tell);
  const hasPassword = !setup.repo && !setup.token && (await usesPassword(identity));
  const swaps = hasPassword && (await setup.wantsToken());
  if (hasPassword && !swaps) await setup.tell([`${PASSWORD_COST} \`ntfy-bus setup --swap-password\` gets a token.`]);
  if (setup.isDryRun) return setup.tell(swaps ? ["would swap the password for a token"] : []);
  if (swaps) {
    const swap = await planConfig({ token: await mintToken(identity) });
    await carryOut(swap, false, setup.tell);
    identity = swap.identity;
  }

  const mailbox = await mailboxOf(identity, undefined, Date.now());
  const { milliseconds } = await roundTrip(mailbox);
  await confirmReading(mailbox);
  const sharedName = await sharedNameWarning(mailbox.store, mailbox.member);
  if (sharedName) setup.warn(sharedName);
  if (setup.endpoint && !setup.repo) await bringAlong(identity, setup);
  await setup.tell([
    `${identity.name} is on the bus: a message went round ${identity.bus.endpoint} in ${milliseconds} ms.`,
  ]);
}

/** Asked before anything is written, so that a wrong address or a dead code cannot replace a bus that works. */
async function checkNewBus({ name, bus: { endpoint, topic, authEnv } }: Identity, setup: Setup): Promise<void> {
  const isMove = (setup.endpoint || setup.topic) && endpoint !== LOCAL_ENDPOINT && exists(hostConfigPath());
  if (!isMove && !setup.token) return;
  const authorize = async (): Promise<string | undefined> =>
    setup.token ? `Bearer ${setup.token}` : loadAuthorization(authEnv);
  const server = { endpoint, authorize };
  const probe = noteDraft(name, topic, "probe", "ntfy-bus is checking access.");
  await request(server, `/${topic}/auth`, { patience: REQUEST_PATIENCE })
    .then(readJson)
    // An invitation's token may always write.
    .then(() => (setup.token ? undefined : ntfyTransport(server).publish(probe)))
    .catch((error: BusError) => {
      const next = setup.token && error.isFinal ? "The code may have been revoked: ask for a new one." : error.next;
      throw new BusError(error.code, error.message, `Nothing was changed. ${next}`);
    });
}

/** A throwaway machine gets the same key each time, or each run would look like a new sender. */
function givenKey({ host, name }: Identity): Change[] {
  const text = process.env[KEY_VARIABLE];
  return text
    ? writeFile(signingKeyPath(host.stateDir, name), formatSigningKey(parseSigningKey(text, KEY_VARIABLE)))
    : [];
}

function planServices(identity: Identity, wanted: Setup["service"]): Plan | Change[] {
  const services = findServices();
  if (wanted === "none") {
    const old = bashUnits(services.manager).map(({ name }) => name);
    const remark = `These units of the bash version are left as they are: ${old.join(", ")}. Stop them, or leave out --no-service.`;
    return { changes: [], remarks: old.length > 0 ? [remark] : [] };
  }
  const [daemon, timer] = [identityService(identity, "daemon"), identityService(identity, "capture")];
  const isTimed = wanted ? wanted === "capture" : isInstalled(services, timer);
  const retired = retireBashUnits(services);
  const others = "In each repo that has an identity, run `ntfy-bus trust` and then `ntfy-bus setup --repo`.";
  return combine(
    { changes: retired, remarks: retired.length > 0 && !identity.host.isLocked ? [others] : [] },
    removeUnits(services, isTimed ? daemon : timer),
    planService(services, isTimed ? timer : daemon),
  );
}

/** A repo follows the host onto a new bus, unless its config names an endpoint. */
async function bringAlong({ bus }: Identity, { tell, warn }: Setup): Promise<void> {
  for (const other of (await allIdentities(await loadHost())).slice(1)) {
    await mailboxOf(other);
    if (other.bus.endpoint === bus.endpoint && other.bus.topic === bus.topic)
      await tell([`${other.name} is on this bus too.`]);
    else
      warn(
        `${other.name} is left behind on ${other.bus.endpoint}. Remove endpoint from ${other.configPath}, then run \`ntfy-bus trust\` there.`,
      );
  }
}
