import { statSync } from "node:fs";
import { join } from "node:path";
import { configuredPath, type Identity, loadIdentity, projectDir } from "../../config/identity.ts";
import { envFiles, privatePath } from "../../config/paths.ts";
import { findCheckout, readRepoConfig } from "../../config/repo.ts";
import { currentSession } from "../../config/session.ts";
import { signingKeyPath } from "../../config/signing-key.ts";
import { mailboxOf } from "../../mail/mailbox.ts";
import { shellWord } from "../../output/quote.ts";
import { currentText } from "../changes.ts";
import type { Harness } from "../harness.ts";
import { examineBus } from "./bus.ts";
import { type Finding, fault, faultFrom, ok, warning } from "./finding.ts";
import { examineMail } from "./mail.ts";
import { examineServices } from "./services.ts";

/** Tries the real thing, step by step. A step that throws is a finding too. */
export async function* examine(harnesses: Harness[]): AsyncGenerator<Finding> {
  const identity = await loadIdentity().catch((error) => faultFrom("config", error));
  if ("level" in identity) return yield identity;
  const mailbox = mailboxOf(identity, currentSession());
  const steps: [string, () => Promise<Iterable<Finding> | AsyncIterable<Finding>>][] = [
    ["config", async () => examineConfig(identity)],
    ["store", async () => examineBus(await mailbox)],
    ["modes", async () => examineModes(identity)],
    ["mail", async () => mailbox.then(examineMail, () => [])],
    ...harnesses.map((harness): (typeof steps)[number] => [
      harness.name,
      async () => examineHarness(harness, identity),
    ]),
    ["services", async () => examineServices(identity)],
  ];
  mailbox.catch(() => {});
  for (const [check, step] of steps) {
    try {
      yield* await step();
    } catch (error) {
      yield faultFrom(check, error);
    }
  }
}

async function* examineConfig({ name, configPath, host }: Identity): AsyncGenerator<Finding> {
  yield ok("config", `${name}, from ${configPath}`);
  if (!host.isLocked) return yield ok("lock", "An approved repo config gives that repo its own identity.");
  const checkout = await findCheckout(await projectDir());
  const ignored = checkout && (await readRepoConfig(checkout));
  const remedy = host.isLifeOs
    ? "A LifeOS host is always locked."
    : "To use it: `ntfy-bus trust`, then `ntfy-bus setup --repo`.";
  yield ignored
    ? warning("lock", `The host is locked, so ${ignored.path} is ignored.`, remedy)
    : ok("lock", "The host is locked.");
}

function examineModes(identity: Identity): Finding[] {
  const { stateDir } = identity.host;
  const names = Object.values(identity.bus.authEnv).filter(Boolean);
  const secrets = envFiles().filter((path) => names.some((name) => currentText(path)?.includes(name)));
  const inbox = configuredPath(identity, identity.config.inbox_jsonl) ?? [];
  const paths = [
    secrets,
    stateDir,
    join(stateDir, "bus.db"),
    signingKeyPath(stateDir, identity.name),
    privatePath(),
    inbox,
  ];
  const open = paths.flat().filter((path) => (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077);
  if (open.length === 0) return [ok("modes", "Only you can read the mail and the credentials.")];
  return open.map((path) => fault("modes", `Other users can get at ${path}.`, `chmod go= ${shellWord(path)}`));
}

function examineHarness(harness: Harness, identity: Identity): Finding[] {
  const { name, title } = harness;
  const remedy = `Run \`ntfy-bus setup --harness ${name}\`.`;
  if (!harness.isWired()) return harness.isFound() ? [warning(name, `${title} is here, but not wired.`, remedy)] : [];
  // Whatever setup would change is what is missing, stale or left over.
  const findings = [
    ...harness.install(identity).changes.map(({ summary, details = [] }) => {
      const change = [summary, ...details].join("; ");
      return fault(name, `Its wiring is missing or stale. Setup would ${change}.`, remedy);
    }),
    ...(harness.examine?.() ?? []),
  ];
  return findings.length > 0 ? findings : [ok(name, `${title} is wired.`)];
}
