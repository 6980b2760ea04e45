import { versionOf } from "../base/files.ts";
import { LOCAL_ENDPOINT } from "../config/endpoint.ts";
import { type Identity, loadIdentity, type Selection } from "../config/identity.ts";
import { currentSession, type Session } from "../config/session.ts";
import { nameKey } from "../protocol/names.ts";
import { findOrAddBus } from "../store/buses.ts";
import { type Member, membersNamed, type Profile, takesMail } from "../store/members.ts";
import { Store } from "../store/store.ts";

/** One topic on one server, and the store that holds its traffic. */
export interface Bus {
  store: Store;
  id: number;
  endpoint: string;
  topic: string;
  isLocal: boolean;
  /** The identity whose config names it. */
  identity: Identity;
}

/** An identity at work: what every command, hook and tool starts from. */
export interface Mailbox {
  identity: Identity;
  store: Store;
  bus: Bus;
  member: Member;
  session: Session | undefined;
}

export async function openMailbox(selection: Selection = {}): Promise<Mailbox> {
  return mailboxOf(loadIdentity(selection), selection.session ?? currentSession());
}

/** `setupAt` is given by `setup`. Otherwise a new identity counts as set up when its config was written. */
export async function mailboxOf(identity: Identity, session?: Session, setupAt?: number): Promise<Mailbox> {
  const store = Store.open(identity.host.stateDir);
  const { endpoint, topic } = identity.bus;
  const bus = {
    store,
    id: findOrAddBus(store, endpoint, topic),
    endpoint,
    topic,
    isLocal: endpoint === LOCAL_ENDPOINT,
    identity,
  };
  const profile = profileOf(identity);
  const known = membersNamed(store, nameKey(identity.name)).find((member) => member.bus === bus.id);
  const isCurrent = known && Bun.deepEquals(known.profile, profile);
  const member = isCurrent ? known : await (await import("./enrol.ts")).enrol(bus, identity, profile, setupAt);
  return { identity, store, bus, member, session };
}

/** For a process that keeps a mailbox: the result tells when the config, the credentials or the store have changed. */
export function watchForChange({ identity, store, member }: Mailbox): () => boolean {
  const versions = (): string => identity.files.map(versionOf).join();
  const atFirst = versions();
  // Another checkout that had the same name may have retired it.
  return () => versions() !== atFirst || store.isReplaced() || !takesMail(store, member.id);
}

function profileOf({ name, filters, config, configPath, bus }: Identity): Profile {
  return {
    name,
    filters,
    noiseSenders: config.waker.noise_senders.map(nameKey),
    maxHops: config.waker.max_hops,
    requireVerified: config.require_verified,
    configPath,
    namedIn: bus.namedIn,
  };
}
