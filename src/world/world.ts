import { hostname } from "node:os";
import { systemClock } from "../base/clock.ts";
import { statOf, versionOf } from "../base/files.ts";
import { isRunning } from "../base/process.ts";
import { idsWokenByBashVersion, jsonlImportJob } from "../bridges/jsonl-import.ts";
import { loadCredentials } from "../config/credentials.ts";
import { allIdentities, loadIdentity } from "../config/identity.ts";
import { currentSession } from "../config/session.ts";
import type { World } from "../identity/world.ts";
import { log } from "../output/log.ts";
import { ProgressLine } from "../output/progress.ts";
import { newId } from "../protocol/packet.ts";
import { webSigner } from "../protocol/signature.ts";
import type { OpenOptions } from "../store/open.ts";
import { openStore } from "../store/open.ts";
import { loadSigningKey } from "../store/signing-key.ts";
import { ntfyTransport } from "../transport/ntfy.ts";

export interface WorldOptions {
  /** For a hook or a statusline, whose harness would wait for it. A long migration then runs in the background. */
  mustNotWait?: boolean;
}

/** The world of this process: its clock, environment, folder and network. */
export function systemWorld({ mustNotWait }: WorldOptions = {}): World {
  const progress = new ProgressLine((done, total) => `Upgrading the store: ${Math.floor((100 * done) / total)}%`);
  const options: OpenOptions = {
    onMigrationProgress: (done, total) => progress.show(done, total),
    deferMigration: mustNotWait ? migrateInBackground : undefined,
  };
  return {
    clock: systemClock,
    random: Math.random,
    newId,
    signer: webSigner,
    machine: { pid: process.pid, hostname, isRunning },
    configs: {
      identity: loadIdentity,
      session: currentSession,
      all: allIdentities,
      authorization: async (login) => (await loadCredentials(login))?.authorization,
      signingKey: loadSigningKey,
      version: ({ files }) => files.map(versionOf).join(),
      writtenAt: (path) => statOf(path)?.mtimeMs,
    },
    openStore: (stateDir) => openStore(stateDir, options),
    connect: ntfyTransport,
    bridges: { jobs: (mailbox) => [jsonlImportJob(mailbox)], alreadyWoken: idsWokenByBashVersion },
    log,
  };
}

function migrateInBackground(isUnderWay: boolean): void {
  if (!isUnderWay)
    Bun.spawn([process.execPath, "hook", "migrate"], { detached: true, stdio: ["ignore", "ignore", "ignore"] }).unref();
}
