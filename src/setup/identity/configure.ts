import { hostname } from "node:os";
import { BusError } from "../../base/error.ts";
import { isInside } from "../../base/files.ts";
import { targetOf } from "../../base/write-file.ts";
import { type Checkout, findCheckout, isHome } from "../../config/checkout.ts";
import { DEFAULT_TOPIC, LOCAL_ENDPOINT, normalEndpoint, TOPIC_PATTERN, TOPIC_RULE } from "../../config/endpoint.ts";
import { allIdentities, type Host, hostOf, type Identity, identityFrom, projectDir } from "../../config/identity.ts";
import { hostConfigPath, privatePath } from "../../config/paths.ts";
import type { Config } from "../../config/schema.ts";
import { isName, NAME_RULE, nameKey } from "../../protocol/names.ts";
import { byHand, type Change, type Plan } from "../plan/changes.ts";
import { ConfigEditor, nameFrom, repoTarget } from "./config-target.ts";
import { type CredentialChoices, CredentialChooser } from "./credentials.ts";
import { fillDaemonFiles, separateDaemonFiles } from "./daemon-files.ts";
import { storeToken, tokenVariable } from "./env-file.ts";

export interface Choices extends CredentialChoices {
  agent?: string;
  topic?: string;
  repo?: boolean;
  /** For a host that has no name yet. */
  suggestedName?: string;
  /** Stored as the credentials for the endpoint. */
  token?: string;
}

export interface Configuration extends Plan {
  /** The identity as it will be once the changes are applied. */
  identity: Identity;
  /** The config that names its endpoint, as it is now. */
  busBefore: Config;
  /** The server whose credentials the new one is not given. */
  withheldFrom?: string;
}

/** Plans the host's config and, if asked, the repo's. Keys that were not chosen stay as they are. */
export async function planConfig(choices: Choices): Promise<Configuration> {
  checkChoices(choices);
  const file = new ConfigEditor(hostConfigPath());
  const before = hostOf(file.config);
  checkHost(before, choices);
  const oldName = before.config.agent_id || before.config.recipient_filters.find(isName);
  const own = choices.repo ? {} : choices;
  const agent = own.agent ?? oldName ?? choices.suggestedName ?? nameFrom(hostname().split(".")[0] ?? "");
  setChoices(file, { ...own, agent });
  file.fill(["endpoint"], LOCAL_ENDPOINT);
  file.fill(["topic"], DEFAULT_TOPIC);
  fillDaemonFiles(file, "");
  if (choices.repo && before.isLocked) file.set(["per_repo_identity_allowed"], true);
  // Repos count even on a locked host, since their credentials are no less theirs.
  const others = allIdentities({ ...hostOf(file.config), isLocked: false }).slice(1);
  const chooser = new CredentialChooser([before.config, ...others.map(({ config }) => config)]);
  const secrets = choices.repo ? [] : await setCredentials(file, before.config, choices, chooser);
  const host = hostOf(file.config);
  // The token goes first, since running processes follow the config at once.
  const changes = [...secrets, ...file.changes()];
  if (!choices.repo) {
    const remarks = renamed(oldName, agent, "this host");
    const { withheldFrom } = chooser;
    return required({ changes, remarks, identity: identityFrom(host), busBefore: before.config, withheldFrom });
  }
  const repo = await planRepo(host, choices, chooser, [identityFrom(host), ...others]);
  const optIn = "Per-repo identities are now allowed on this host. A repo's config counts only once it is approved.";
  const remarks = [...(before.isLocked ? [optIn] : []), ...repo.remarks];
  return required({ ...repo, changes: [...changes, ...repo.changes], remarks, withheldFrom: chooser.withheldFrom });
}

async function planRepo(
  host: Host,
  choices: Choices,
  chooser: CredentialChooser,
  all: Identity[],
): Promise<Configuration> {
  const checkout = checkoutHere();
  const target = repoTarget(host, checkout, choices);
  const { file, agent, current } = target;
  const before = current().config;
  if (choices.topic && !choices.endpoint && !before.endpoint) {
    const next = "Give --endpoint too, or leave out --topic.";
    throw new BusError("usage", "A repo without an endpoint uses the host's topic.", next);
  }
  setChoices(file, { ...choices, agent });
  if (choices.endpoint) file.fill(["topic"], before.topic ?? host.config.topic ?? DEFAULT_TOPIC);
  const secrets = file.get("endpoint") ? await setCredentials(file, before, choices, chooser) : [];
  fillDaemonFiles(file, `.${nameKey(agent)}`);
  separateDaemonFiles(file, identityFrom(host, current()), all);
  const identity = identityFrom(host, current());
  return {
    changes: [...secrets, ...target.changes()],
    identity,
    busBefore: identity.config.endpoint ? before : host.config,
    remarks: renamed(target.oldName, agent, target.place),
  };
}

function checkoutHere(): Checkout {
  const folder = projectDir();
  const checkout = findCheckout(folder) ?? { root: folder, mainRoot: folder };
  if (!isHome(checkout.root) && checkout.root !== "/") return checkout;
  throw new BusError("usage", `${folder} is not a repo.`, "Run `ntfy-bus setup --repo` inside the repo.");
}

function setChoices(file: ConfigEditor, { agent, endpoint, topic }: Choices): void {
  const oldName = String(file.get("agent_id") ?? "");
  const filters = file.get("recipient_filters");
  if (agent) file.set(["agent_id"], agent);
  if (agent && oldName !== agent && Array.isArray(filters)) {
    file.set(
      ["recipient_filters"],
      filters.map((name) => (nameKey(String(name)) === nameKey(oldName) ? agent : name)),
    );
  }
  if (endpoint) file.set(["endpoint"], normalEndpoint(endpoint));
  if (topic) file.set(["topic"], topic);
}

/** Gives the changes that must come before the config's own. */
async function setCredentials(
  file: ConfigEditor,
  before: Config,
  choices: Choices,
  chooser: CredentialChooser,
): Promise<Change[]> {
  const current = (): Config => file.config;
  const variable = tokenVariable(current().endpoint);
  const names = choices.token
    ? { token: variable, username: "", password: "" }
    : await chooser.choose(before, current(), choices);
  if (!Bun.deepEquals(names, current().auth_env))
    file.set(["auth_env"], Object.fromEntries(Object.entries(names).filter(([, name]) => name)));
  return [...(choices.token ? storeToken(variable, choices.token) : []), ...chooser.remember(before, current())];
}

function renamed(oldName: string | undefined, name: string, place: string): string[] {
  if (!oldName || oldName === name) return [];
  return [`${oldName} is renamed to ${name}, for ${place}. To undo that, run this again with --agent ${oldName}.`];
}

/** Nothing else can be set up around a config that cannot be written. */
function required(configuration: Configuration): Configuration {
  const [problem, ...details] = configuration.changes.filter(({ obstacle }) => obstacle).flatMap(byHand);
  if (!problem) return configuration;
  throw new BusError("config", [problem, ...details].join("\n"), "\nNothing was changed. Then run this again.");
}

function checkHost({ isLifeOs, stateDir }: Host, { repo }: Choices): void {
  if (repo && isLifeOs) {
    const problem = "This is a LifeOS host (~/.claude/PAI exists), which never has per-repo identities.";
    throw new BusError("config", problem, "Run `ntfy-bus setup` without --repo.");
  }
  if ([hostConfigPath(), privatePath()].some((path) => isInside(stateDir, targetOf(path)))) {
    const problem = `The state folder ${stateDir} holds the config, and sandboxed code may write to that folder.`;
    throw new BusError("config", problem, "Move bus.db* and keys to a folder of their own, and set state_dir to it.");
  }
}

function checkChoices({ agent, endpoint, topic }: Choices): void {
  if (agent !== undefined && !isName(agent)) {
    throw new BusError("usage", `${JSON.stringify(agent)} cannot be a name.`, `A name is ${NAME_RULE}.`);
  }
  if (endpoint !== undefined && !normalEndpoint(endpoint)) {
    const next = "Give `local`, or a URL such as https://ntfy.example.com with no login, query or fragment in it.";
    throw new BusError("usage", "--endpoint is not a server's address.", next);
  }
  if (topic !== undefined && !TOPIC_PATTERN.test(topic)) {
    throw new BusError("usage", `${JSON.stringify(topic)} cannot be a topic.`, `A topic is ${TOPIC_RULE}.`);
  }
}
