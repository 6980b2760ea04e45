import type { Clock } from "../base/clock.ts";
import type { Job } from "../base/job.ts";
import type { Host, Identity, Selection } from "../config/identity.ts";
import type { Session } from "../config/session.ts";
import type { KeyPair, Signer } from "../protocol/signature.ts";
import type { Member } from "../store/members.ts";
import type { Store } from "../store/store.ts";
import type { Server, Transport } from "../transport/transport.ts";

/**
 * All that the core is given from outside. It touches no global of its process, so one process can serve several
 * callers, and a test can run a whole fleet.
 */
export interface World {
  clock: Clock;
  /** From 0 up to 1, for jitter. */
  random(): number;
  newId(length?: number): string;
  signer: Signer;
  machine: { pid: number; hostname(): string; isRunning(pid: number): boolean };
  configs: Configs;
  openStore(stateDir: string): Store;
  connect(server: Server): Transport;
  bridges: Bridges;
  log: { warn(text: string): void; debug(text: string): void };
}

/** The caller's environment and folder, as far as they decide who it is. */
export interface Configs {
  identity(selection: Selection): Identity;
  session(): Session | undefined;
  /** Every identity of the host. */
  all(host: Host): Identity[];
  authorization(login: Identity["bus"]): Promise<string | undefined>;
  signingKey(stateDir: string, name: string): Promise<KeyPair>;
  /** Changes whenever the identity or its credentials may have. */
  version(identity: Identity): string;
  /** When a config was last written, or nothing if it is gone. */
  writtenAt(path: string): number | undefined;
}

/** How features outside the core plug in. */
export interface Bridges {
  /** Jobs that every command of an identity runs, whether or not it leads. */
  jobs(mailbox: Mailbox): Job[];
  /** Packet ids that an earlier tool has woken this identity for. */
  alreadyWoken(identity: Identity): string[];
}

/** One topic on one server, and the store that holds its traffic. */
export interface Bus {
  world: World;
  store: Store;
  id: number;
  endpoint: string;
  topic: string;
  isLocal: boolean;
  /** The identity whose config names it. */
  identity: Identity;
  /** The signing keys that have been loaded, by name key. */
  keys: Map<string, KeyPair>;
}

/** An identity at work: what every command, hook and tool starts from. */
export interface Mailbox {
  world: World;
  identity: Identity;
  store: Store;
  bus: Bus;
  member: Member;
  session: Session | undefined;
}
