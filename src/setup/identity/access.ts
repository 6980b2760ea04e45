import { BusError, explain } from "../../base/error.ts";
import { runProgram } from "../../base/program.ts";
import { loadCredentials } from "../../config/credentials.ts";
import { LOCAL_ENDPOINT } from "../../config/endpoint.ts";
import { type Identity, loadIdentity, setupCommand } from "../../config/identity.ts";
import { printLines } from "../../output/print.ts";
import { readJson, request } from "../../transport/ntfy-http.ts";
import type { Server } from "../../transport/transport.ts";
import { REQUEST_TIMEOUT } from "../../transport/transport.ts";

// Whether a server lets us in: from this process, or from one that has other variables than the shell.

const SUCCESS = "ok";

/** Needs no store, so it can be asked before anything is set up. */
export function plainServer({ bus }: Identity): Server {
  return { endpoint: bus.endpoint, authorize: async () => (await loadCredentials(bus))?.authorization };
}

export async function checkAccess(server: Server, topic: string): Promise<void> {
  await readJson(await request(server, `/${topic}/auth`, { timeout: REQUEST_TIMEOUT }));
}

/** Certificates are loaded when a process starts, so it takes a new one to see what a service or a harness will. */
export function checkWithEnvironment(identity: Identity, who: string, environment?: Record<string, string>): void {
  if (!environment || identity.bus.endpoint === LOCAL_ENDPOINT) return;
  const env = { NTFY_POLL_REPO: identity.root, ...environment };
  const { output, problem } = runProgram([process.execPath, "hook", "check-access"], { cwd: "/", env });
  if (output === SUCCESS) return;
  throw new BusError(
    "config",
    `${who} cannot use the bus, since it does not have all of this shell's variables. ${output || problem}`,
    `\`${setupCommand(identity)}\` passes on PATH, credentials, and the CA and proxy settings.`,
  );
}

/** The other end of `checkWithEnvironment`. */
export async function printAccess(): Promise<void> {
  try {
    const identity = loadIdentity();
    await checkAccess(plainServer(identity), identity.bus.topic);
    await printLines([SUCCESS]);
  } catch (error) {
    await printLines([explain(error)]);
  }
}
