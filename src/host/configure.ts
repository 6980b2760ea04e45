import { hostname } from "node:os";
import { basename, join } from "node:path";
import { BusError } from "../base/error.ts";
import { hasCredentials } from "../config/credentials.ts";
import { DEFAULT_TOPIC, LOCAL_ENDPOINT, normalEndpoint, TOPIC_PATTERN, TOPIC_RULE } from "../config/endpoint.ts";
import { type Host, hostOf, type Identity, identityFrom, projectDir } from "../config/identity.ts";
import { busHome, CONFIG_FILE, hostConfigPath } from "../config/paths.ts";
import { approvalOf, approvalPath, approvalText, findCheckout, readRepoConfig } from "../config/repo.ts";
import { parseConfig } from "../config/schema.ts";
import { isName, NAME_RULE, nameKey } from "../protocol/names.ts";
import { namesIn } from "../protocol/title.ts";
import { type Change, writeFile } from "./changes.ts";
import { storeToken, tokenVariable } from "./env-file.ts";
import { JsonFile } from "./json-file.ts";

export interface Choices {
  agent?: string;
  endpoint?: string;
  topic?: string;
  repo?: boolean;
  /** For a host that has no name yet. */
  suggestedName?: string;
  /** Stored as the host's credentials for its endpoint. */
  token?: string;
}

export interface Configuration {
  changes: Change[];
  /** The identity as it will be once the changes are applied. */
  identity: Identity;
  remarks: string[];
}

const USUAL_CREDENTIALS = [{ token: "NTFY_TOKEN" }, { username: "NTFY_USERNAME", password: "NTFY_PASSWORD" }];

/** Plans the host's config and, if asked, the repo's. Keys that were not chosen stay as they are. */
export async function planConfig(choices: Choices): Promise<Configuration> {
  checkChoices(choices);
  const file = new JsonFile(hostConfigPath());
  const before = hostOf(parseConfig(file.source, file.path));
  if (choices.repo && before.isLifeOs) {
    const next = "Run `ntfy-bus setup` without --repo.";
    throw new BusError(
      "config",
      "This is a LifeOS host (~/.claude/PAI exists), which never has per-repo identities.",
      next,
    );
  }
  const own = choices.repo ? {} : choices;
  await applyChoices(file, {
    ...own,
    agent:
      own.agent ??
      (before.config.agent_id ||
        before.config.recipient_filters.find(isName) ||
        choices.suggestedName ||
        nameFrom(hostname().split(".")[0] ?? "")),
  });
  file.fill(["endpoint"], LOCAL_ENDPOINT);
  file.fill(["topic"], DEFAULT_TOPIC);
  fillStatePaths(file, "");
  if (choices.repo && before.isLocked) file.set(["per_repo_identity_allowed"], true);
  const variable = tokenVariable(normalEndpoint(String(file.get("endpoint"))) ?? "");
  if (choices.token) file.set(["auth_env"], { token: variable });
  const host = hostOf(parseConfig(file.source, file.path));
  // The token goes first, since running processes follow the config at once.
  const secrets = choices.token ? storeToken(variable, choices.token) : [];
  if (!choices.repo) return { changes: [...secrets, ...file.changes()], identity: identityFrom(host), remarks: [] };

  const repo = await planRepo(host, choices);
  const optIn = "Per-repo identities are now allowed on this host. A repo's config counts only once it is approved.";
  return { ...repo, changes: [...file.changes(), ...repo.changes], remarks: before.isLocked ? [optIn] : [] };
}

async function planRepo(host: Host, choices: Choices): Promise<Omit<Configuration, "remarks">> {
  const folder = await projectDir();
  const checkout = (await findCheckout(folder)) ?? { root: folder };
  if (checkout.root === busHome() || checkout.root === "/") {
    throw new BusError("usage", `${folder} is not a repo.`, "Run `ntfy-bus setup --repo` inside the repo.");
  }
  const existing = await readRepoConfig(checkout);
  // Approving our edit would approve the rest of the file too, which may be a stranger's.
  if (existing && (await approvalOf(existing)) !== "approved") {
    const next = "Read it and run `ntfy-bus trust`, or remove it. Then run this again.";
    throw new BusError("config", `${existing.path} is there already and has not been approved.`, next);
  }
  const current = existing && identityFrom(host, existing).name;
  const root = existing && (choices.agent ?? current) === current ? existing.root : checkout.root;
  const file = new JsonFile(join(root, CONFIG_FILE));
  const agent = choices.agent ?? current ?? nameFrom(basename(root));
  if (choices.topic && !choices.endpoint && !file.get("endpoint")) {
    throw new BusError(
      "usage",
      "A repo without an endpoint uses the host's topic.",
      "Give --endpoint too, or leave out --topic.",
    );
  }
  await applyChoices(file, { ...choices, agent });
  if (choices.endpoint) file.fill(["topic"], host.config.topic ?? DEFAULT_TOPIC);
  fillStatePaths(file, `.${nameKey(agent)}`);
  const config = { root, path: file.path, source: file.source, config: parseConfig(file.source, file.path) };
  const approval = writeFile(approvalPath(root), approvalText(config)).map((change) => ({
    ...change,
    summary: `approve ${file.path}`,
  }));
  return {
    changes: [...file.changes(existing ? undefined : 0o644), ...approval],
    identity: identityFrom(host, config),
  };
}

async function applyChoices(file: JsonFile, { agent, endpoint, topic }: Choices): Promise<void> {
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
  if ((file.get("endpoint") || LOCAL_ENDPOINT) === LOCAL_ENDPOINT || file.get("auth_env")) return;
  for (const names of USUAL_CREDENTIALS) {
    if (await hasCredentials(Object.values(names))) return file.set(["auth_env"], names);
  }
}

function fillStatePaths(file: JsonFile, suffix: string): void {
  file.fill(["inbox_jsonl"], `~/.claude/ntfy-inbox${suffix}.jsonl`);
  file.fill(["waker", "pidfile"], `~/.claude/ntfy-bus${suffix}.daemon.pid`);
  file.fill(["waker", "wakelog"], `~/.claude/ntfy-bus${suffix}.wake.log`);
  file.fill(["waker", "seen_ids"], `~/.claude/ntfy-bus${suffix}.seen-ids`);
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

function nameFrom(text: string): string {
  const name = namesIn(text).join("-").slice(0, 60);
  return isName(name) ? name : "agent";
}
