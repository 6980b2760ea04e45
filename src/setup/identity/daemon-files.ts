import { configuredPath, type Identity } from "../../config/identity.ts";
import type { Config } from "../../config/schema.ts";
import { nameKey } from "../../protocol/names.ts";
import { hexDigest } from "../../protocol/packet.ts";
import type { JsonFile } from "../plan/json-file.ts";

// The files that an identity's daemon writes. Two daemons cannot share them.

const FILES: { key: string[]; usual(suffix: string): string; of(config: Config): string }[] = [
  {
    key: ["inbox_jsonl"],
    usual: (suffix) => `~/.claude/ntfy-inbox${suffix}.jsonl`,
    of: (config) => config.inbox_jsonl,
  },
  {
    key: ["waker", "pidfile"],
    usual: (suffix) => `~/.claude/ntfy-bus${suffix}.daemon.pid`,
    of: ({ waker }) => waker.pidfile,
  },
  {
    key: ["waker", "wakelog"],
    usual: (suffix) => `~/.claude/ntfy-bus${suffix}.wake.log`,
    of: ({ waker }) => waker.wakelog,
  },
  {
    key: ["waker", "seen_ids"],
    usual: (suffix) => `~/.claude/ntfy-bus${suffix}.seen-ids`,
    of: ({ waker }) => waker.seen_ids,
  },
];

export function fillDaemonFiles(file: JsonFile, suffix: string): void {
  for (const { key, usual } of FILES) file.fill(key, usual(suffix));
}

/** Another identity of this host that has the same pidfile. */
export function sharerOfPidfile(identity: Identity, all: Identity[]): Identity | undefined {
  const pidfile = (one: Identity): string | undefined => configuredPath(one, one.config.waker.pidfile);
  const isOther = (other: Identity): boolean =>
    other.root !== identity.root && nameKey(other.name) !== nameKey(identity.name);
  return all.find((other) => isOther(other) && pidfile(identity) && pidfile(other) === pidfile(identity));
}

/** A config that was copied from another checkout comes with that one's files, and gets its own. */
export function separateDaemonFiles(file: JsonFile, identity: Identity, all: Identity[]): void {
  const other = sharerOfPidfile(identity, all);
  if (!other) return;
  const name = `.${nameKey(identity.name)}`;
  const isTaken = FILES.some(({ usual, of }) => usual(name) === of(other.config));
  const suffix = isTaken ? `${name}-${hexDigest(identity.root, 6)}` : name;
  for (const { key, usual, of } of FILES) if (of(identity.config) === of(other.config)) file.set(key, usual(suffix));
}
