import { join } from "node:path";
import { isLink, statOf } from "../../base/files.ts";
import { findCheckout, hasConfig } from "../../config/checkout.ts";
import {
  allIdentities,
  configuredPath,
  type Identity,
  loadIdentity,
  projectDir,
  setupCommand,
} from "../../config/identity.ts";
import { CONFIG_FILE, privatePath } from "../../config/paths.ts";
import { currentSession } from "../../config/session.ts";
import { ENVIRONMENT, findVariable } from "../../config/variables.ts";
import { shellWord } from "../../output/quote.ts";
import { mailboxOn, openBus } from "../../runtime/mailbox.ts";
import { signingKeyPath } from "../../store/signing-key.ts";
import { systemWorld } from "../../world/world.ts";
import { checkWithEnvironment } from "../identity/access.ts";
import { CredentialChooser } from "../identity/credentials.ts";
import { type Finding, fault, faultFrom, ok, planFault, warning } from "../plan/finding.ts";
import type { Harness } from "../plan/harness.ts";
import { readJournal } from "../plan/journal.ts";
import { examineBus } from "./bus.ts";
import { examineMail } from "./mail.ts";
import { examineServices } from "./services.ts";

/** Tries the real thing, step by step. A step that throws is a finding too. */
export async function* examine(harnesses: Harness[]): AsyncGenerator<Finding> {
  let identity: Identity;
  try {
    identity = loadIdentity();
  } catch (error) {
    return yield faultFrom("config", error);
  }
  let isServerUsable = false;
  const mailbox = Promise.try(() => mailboxOn(openBus(systemWorld(), identity), currentSession()));
  const steps: [string, () => Promise<Iterable<Finding> | AsyncIterable<Finding>>][] = [
    ["config", async () => examineConfig(identity)],
    ["credentials", async () => examineOwnership(identity)],
    ["store", async () => examineBus(await mailbox)],
    ["modes", async () => examineModes(identity)],
    ["mail", async () => mailbox.then(examineMail, () => [])],
    ...harnesses.map((harness): (typeof steps)[number] => [
      harness.name,
      async () => examineHarness(harness, identity, isServerUsable),
    ]),
    ["services", async () => examineServices(identity, isServerUsable)],
  ];
  mailbox.catch(() => {});
  for (const [check, step] of steps) {
    try {
      for await (const finding of await step()) {
        isServerUsable ||= finding.check === "round trip" && finding.level === "ok";
        yield finding;
      }
    } catch (error) {
      yield faultFrom(check, error);
    }
  }
}

function* examineConfig({ name, configPath, host }: Identity): Generator<Finding> {
  yield ok("config", `${name}, from ${configPath}`);
  if (!host.isLocked) return yield ok("lock", "An approved repo config gives that repo its own identity.");
  const checkout = findCheckout(projectDir());
  const ignored = checkout && [checkout.root, checkout.mainRoot].find(hasConfig);
  const remedy = host.isLifeOs
    ? "A LifeOS host is always locked."
    : "To use it: `ntfy-bus trust`, then `ntfy-bus setup --repo`.";
  yield ignored
    ? warning("lock", `The host is locked, so ${join(ignored, CONFIG_FILE)} is ignored.`, remedy)
    : ok("lock", "The host is locked.");
}

function examineOwnership(identity: Identity): Finding[] {
  const rival = new CredentialChooser(allIdentities(identity.host).map(({ config }) => config)).rivalOf(identity.bus);
  if (!rival) return [];
  const remedy = `If they are different servers, remove auth_env from the config that should not have it, and replace that secret.`;
  return [warning("credentials", `The same variable is sent to ${identity.bus.endpoint} and to ${rival}.`, remedy)];
}

async function examineModes(identity: Identity): Promise<Finding[]> {
  const { stateDir } = identity.host;
  const { token, password } = identity.bus.authEnv;
  const secret = await findVariable(token, identity.bus.endpoint)
    .then((found) => found ?? findVariable(password, identity.bus.endpoint))
    .catch(() => undefined);
  const secrets = secret && secret.source !== ENVIRONMENT ? [secret.source] : [];
  const inbox = configuredPath(identity, identity.config.inbox_jsonl) ?? [];
  const paths = [
    secrets,
    stateDir,
    [join(stateDir, "bus.db"), signingKeyPath(stateDir, identity.name)].filter((path) => !isLink(path)),
    privatePath(),
    inbox,
  ];
  const open = paths.flat().filter((path) => !statOf(path)?.isCharacterDevice() && (statOf(path)?.mode ?? 0) & 0o077);
  if (open.length === 0) return [ok("modes", "Only you can read the mail and the credentials.")];
  return open.map((path) => fault("modes", `Other users can get at ${path}.`, `chmod go= ${shellWord(path)}`));
}

function examineHarness(harness: Harness, identity: Identity, isServerUsable: boolean): Finding[] {
  const { name, title } = harness;
  const remedy = `Run \`${setupCommand(identity, `--harness ${name}`)}\`.`;
  const wasChosen = readJournal().wirings.some(
    (wiring) => wiring.harness === name && wiring.folder === harness.folder(),
  );
  if (!harness.isWired() && !wasChosen)
    return harness.isFound() ? [warning(name, `${title} is here, but not wired.`, remedy)] : [];
  // Whatever setup would change is what is missing, stale or left over.
  const findings = [
    ...harness.install(identity).changes.map((change) => {
      const plan = change.obstacle ? "" : ` Setup would ${[change.summary, ...(change.details ?? [])].join("; ")}.`;
      return planFault(name, `Its wiring is missing or stale.${plan}`, change, remedy);
    }),
    ...(harness.examine?.() ?? []),
  ];
  if (findings.length === 0 && isServerUsable) checkWithEnvironment(identity, title, harness.environment?.());
  return findings.length > 0 ? findings : [ok(name, `${title} is wired.`)];
}
