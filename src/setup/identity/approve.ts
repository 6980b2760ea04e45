import { BusError } from "../../base/error.ts";
import { writeWhole } from "../../base/write-file.ts";
import { approvalPath, approvalText } from "../../config/approval.ts";
import { findCheckout } from "../../config/checkout.ts";
import { allIdentities, type Identity, identityFrom, loadHost, projectDir } from "../../config/identity.ts";
import { CONFIG_FILE } from "../../config/paths.ts";
import { readRepoConfig } from "../../config/repo.ts";
import { CredentialChooser } from "./credentials.ts";

/** Approves the config of the repo at hand as it is now, and gives the identity that it describes. */
export async function approveRepo(keepsCredentials?: boolean): Promise<Identity> {
  const host = loadHost();
  if (host.isLifeOs) {
    throw new BusError(
      "config",
      "This is a LifeOS host, which ignores every repo's config.",
      "Use the host's identity.",
    );
  }
  const checkout = findCheckout(projectDir());
  const config = checkout && readRepoConfig(checkout);
  if (!config)
    throw new BusError("config", `There is no ${CONFIG_FILE} in this repo.`, "Make one with `ntfy-bus setup --repo`.");
  const identity = identityFrom(host, config);
  const { endpoint, auth_env } = config.config;
  const chooser = new CredentialChooser(allIdentities(host).map((other) => other.config));
  const origin = URL.parse(endpoint)?.origin;
  const owner = origin && !keepsCredentials && (await chooser.otherOwner(auth_env, origin));
  if (owner) {
    const next = "Nothing was approved. If they are for that server too, add --keep-credentials.";
    throw new BusError("config", `${config.path} would send the credentials for ${owner} to ${origin}.`, next);
  }
  writeWhole(approvalPath(config.root), approvalText(config.root, config.source));
  return identity;
}

/** The keys that give a repo power over this host, for the person who approves them. */
export function powersOf({ name, config, bus }: Identity): string[][] {
  const { waker } = config;
  const files = [config.inbox_jsonl, waker.pidfile, waker.wakelog, waker.seen_ids];
  const rows = [
    ["name", name],
    ["bus", `${bus.endpoint}, topic ${bus.topic}${config.endpoint ? "" : " (the host's)"}`],
    ["sends it the values of", Object.values(bus.authEnv).filter(Boolean).join(", ")],
    ["writes", files.filter(Boolean).join(", ")],
    ["runs", waker.notify_hook],
  ];
  return rows.filter(([, value]) => value);
}
