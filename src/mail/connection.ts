import { BusError } from "../base/error.ts";
import { MINUTE } from "../base/time.ts";
import { loadCredentials } from "../config/credentials.ts";
import { allIdentities } from "../config/identity.ts";
import type { AuthEnv } from "../config/schema.ts";
import { digest } from "../protocol/packet.ts";
import type { Member } from "../store/members.ts";
import { getRecord, setRecord } from "../store/state.ts";
import { localTransport } from "../transport/local.ts";
import { ntfyTransport } from "../transport/ntfy.ts";
import { CHECK_CREDENTIALS } from "../transport/ntfy-errors.ts";
import type { Server } from "../transport/ntfy-http.ts";
import type { Transport } from "../transport/transport.ts";
import type { Bus } from "./mailbox.ts";

/** Whether someone has just asked for this request, or a process is making it by itself. */
export type Initiative = "asked" | "automatic";

/** Thirty failed logins lock the whole address out, and one is forgiven each minute. */
const FREE_ATTEMPTS = 5;
const ATTEMPT_INTERVAL = 2 * MINUTE;

export function connect(bus: Bus, authEnv: AuthEnv, initiative: Initiative): Transport {
  return bus.isLocal ? localTransport : ntfyTransport(serverOf(bus, authEnv, initiative));
}

/** A row can be forged, so it only chooses among the credentials that configs name for this very server. */
export function credentialsFor({ identity, endpoint }: Bus, { profile }: Member): AuthEnv {
  const others = profile.configPath === identity.configPath ? [] : allIdentities(identity.host);
  const owner = others.find(({ configPath, bus }) => configPath === profile.configPath && bus.endpoint === endpoint);
  return (owner ?? identity).bus.authEnv;
}

/** Remembers a 401 for the whole host, so that no process goes on trying those credentials. */
export function serverOf({ store, endpoint }: Bus, authEnv: AuthEnv, initiative: Initiative): Server {
  let loading: Promise<string | undefined> | undefined;
  let key = "";
  return {
    endpoint,
    async authorize(): Promise<string | undefined> {
      loading ??= loadCredentials({ authEnv, endpoint }).then((credentials) => credentials?.authorization);
      const authorization = await loading;
      key = digest(`${endpoint} ${authorization}`);
      const refusal = getRecord(store, "refusal", key);
      const isSpare = refusal && (refusal.count < FREE_ATTEMPTS || Date.now() - refusal.at > ATTEMPT_INTERVAL);
      if (!refusal || (initiative === "asked" && isSpare)) return authorization;
      const problem = `${endpoint} refused these credentials (HTTP 401), so they are not being tried again.`;
      throw new BusError("unauthorized", problem, CHECK_CREDENTIALS);
    },
    report(error): void {
      const refusal = getRecord(store, "refusal", key);
      const count = (refusal?.count ?? 0) + 1;
      if (error?.code === "unauthorized") setRecord(store, "refusal", key, { count, at: Date.now() });
      if (!error && refusal) setRecord(store, "refusal", key, undefined);
    },
  };
}
