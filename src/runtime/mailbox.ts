import { toSeconds } from "../base/time.ts";
import { LOCAL_ENDPOINT } from "../config/endpoint.ts";
import type { Identity, Selection } from "../config/identity.ts";
import type { Session } from "../config/session.ts";
import { leadershipOf } from "../identity/leader.ts";
import { withTrust } from "../identity/trust.ts";
import type { Bus, Mailbox, World } from "../identity/world.ts";
import { deliver } from "../inbox/deliver.ts";
import { applyToDelivery } from "../inbox/lifecycle.ts";
import { applyToOutgoing } from "../outbox/lifecycle.ts";
import { count } from "../output/words.ts";
import { nameKey } from "../protocol/names.ts";
import { isAddressed } from "../protocol/title.ts";
import { findOrAddBus } from "../store/buses.ts";
import { deliveriesOf, findDelivery } from "../store/deliveries.ts";
import type { Joining, Member, Profile } from "../store/members.ts";
import {
  activeMembers,
  addMember,
  endBacklog,
  memberById,
  memberState,
  membersFrom,
  membersNamed,
  membersOn,
  setProfile,
  updateMember,
} from "../store/members.ts";
import { messagesTo, recipientLists } from "../store/messages.ts";
import { unsettledOf } from "../store/outbox.ts";
import { setRecord } from "../store/records.ts";
import { recordName } from "../store/roster.ts";
import type { Store } from "../store/store.ts";
import { addWarning } from "../store/warnings.ts";

const BATCH = 2000;

export function openBus(world: World, identity: Identity): Bus {
  const store = world.openStore(identity.host.stateDir);
  const { endpoint, topic } = identity.bus;
  return {
    world,
    store,
    id: findOrAddBus(store, endpoint, topic),
    endpoint,
    topic,
    isLocal: endpoint === LOCAL_ENDPOINT,
    identity,
    keys: new Map(),
  };
}

export function openMailbox(world: World, selection: Selection = {}): Promise<Mailbox> {
  return mailboxOn(openBus(world, world.configs.identity(selection)), selection.session ?? world.configs.session());
}

/** `joining` is given by `setup`. Otherwise a new identity counts as set up when its config was written. */
export async function mailboxOn(bus: Bus, session?: Session, joining?: Joining): Promise<Mailbox> {
  const { world, store, identity } = bus;
  const profile = profileOf(identity);
  const known = findMember(bus);
  const isCurrent =
    known &&
    !known.is_retired &&
    known.routed_for === routingOf(bus, profile) &&
    Bun.deepEquals(known.profile, profile);
  return { world, identity, store, bus, member: isCurrent ? known : await enrol(bus, profile, joining), session };
}

/** For a process that keeps a mailbox: the result tells when the config, the credentials or the store have changed. */
export function watchForChange({ world, identity, store, member }: Mailbox): () => boolean {
  const version = world.configs.version(identity);
  // Another checkout that had the same name may have retired it.
  const isRetired = (): boolean => memberById(store, member.id)?.is_retired !== 0;
  return () =>
    world.configs.version(identity) !== version ||
    store.isReplaced() ||
    store.storedVersion() !== store.version ||
    isRetired();
}

/** A name that nobody here has any more must not take mail, or its senders would be told "delivered". */
export function retireDeletedRepos({ world, store, id }: Bus): void {
  for (const member of activeMembers(store, id))
    if (world.configs.writtenAt(member.profile.configPath) === undefined) retire(store, member);
}

function findMember({ store, id, identity }: Bus): Member | undefined {
  return membersNamed(store, nameKey(identity.name)).find((member) => member.bus === id);
}

function profileOf({ name, filters, config, configPath, bus }: Identity): Profile {
  const { noise_senders, max_hops } = config.waker;
  return {
    name,
    filters,
    noiseSenders: noise_senders.map(nameKey),
    maxHops: max_hops,
    requireVerified: config.require_verified,
    configPath,
    namedIn: bus.namedIn,
  };
}

function routingOf({ id }: Bus, { filters, requireVerified }: Profile): string {
  return JSON.stringify([id, filters, requireVerified]);
}

/** Brings the store up to date with an identity that is new, has a changed config, or has a new endpoint. */
async function enrol(bus: Bus, profile: Profile, joining = estimateJoining(bus)): Promise<Member> {
  const { world, store, identity } = bus;
  const key = nameKey(identity.name);
  const member = store.write(() => {
    if (!findMember(bus)) followEndpoint(bus, key, profile);
    const isNew = !findMember(bus);
    if (isNew) addMember(store, { bus: bus.id, key, profile, joining, stream: world.newId(8) });
    const { id } = findMember(bus) as Member;
    const woken = isNew ? world.bridges.alreadyWoken(identity) : [];
    if (woken.length > 0) setRecord(store, "alreadyWoken", id, woken);
    // New mail is routed by the new profile at once. `routed_for` is set last, so an enrolment that is killed runs again.
    setProfile(store, id, profile);
    updateMember(store, id, { is_retired: 0 });
    return findMember(bus) as Member;
  });
  if (member.routed_for !== routingOf(bus, profile)) await deliverStoredMail(bus, member);
  return store.write(() => {
    // Others should hear of an identity that is new, or has new aliases.
    const { owes } = memberState(store, member.id);
    updateMember(store, member.id, { routed_for: routingOf(bus, profile), owes: owes === "nothing" ? "hello" : owes });
    recordName(store, bus.id, key, identity.name, member.joining.joinedTime);
    retireFormerNames(bus, member);
    if (bus.isLocal || leadershipOf(bus).isHealthy) endBacklog(store, bus.id);
    store.announce();
    return findMember(bus) as Member;
  });
}

function estimateJoining({ world, identity }: Bus): Joining {
  const now = world.clock.now();
  const writtenAt = world.configs.writtenAt(identity.configPath) ?? now;
  return { clock: "host", setupTime: writtenAt <= now ? toSeconds(writtenAt) - 1 : 0, joinedTime: toSeconds(now) };
}

/** Moves the identity off its old bus, and with it every other that takes its endpoint from the same file. */
function followEndpoint({ world, store, id: bus }: Bus, key: string, profile: Profile): void {
  const namesakes = membersNamed(store, key);
  const taken = new Set(membersOn(store, bus).map((member) => member.key));
  const old =
    namesakes.find((member) => member.profile.configPath === profile.configPath) ??
    namesakes.find((member) => member.profile.namedIn === profile.namedIn) ??
    // The name has changed too. The former one comes along, or its queue would be left behind.
    membersFrom(store, profile.configPath).findLast((member) => !member.is_retired && !taken.has(member.key));
  if (!old) return;
  const isSameFile = old.profile.namedIn === profile.namedIn;
  for (const member of membersOn(store, old.bus)) {
    const follows = isSameFile && member.profile.namedIn === profile.namedIn && !taken.has(member.key);
    if (member.id !== old.id && !follows) continue;
    // A new counter starts, since the new bus would see the numbers used on the old one as a hole.
    const buses = JSON.stringify([...JSON.parse(member.buses), bus]);
    updateMember(store, member.id, { bus, buses, stream: world.newId(8), seq: 0, published_seq: 0 });
    for (const { id } of unsettledOf(store, member.id)) applyToOutgoing(store, id, { type: "moved" });
  }
}

/** Mail that came before this identity could be routed to. */
async function deliverStoredMail(bus: Bus, member: Member): Promise<void> {
  const { store } = bus;
  const lists = recipientLists(store, bus.id).filter((list) => isAddressed(list.split(","), member.profile.filters));
  const formerIds = membersFrom(store, member.profile.configPath).map(({ id }) => id);
  for (let after = 0; lists.length > 0; ) {
    const batch = await Promise.all(
      messagesTo(store, bus.id, lists, after, BATCH).map((message) => withTrust(bus, message)),
    );
    store.write(() => {
      for (const message of batch) {
        deliver(bus, [member], message, "import");
        // What this agent has read under a former name is not new to it.
        const wasRead = deliveriesOf(store, message.n).some(
          (delivery) => delivery.state === "read" && formerIds.includes(delivery.member),
        );
        if (wasRead) applyToDelivery(store, findDelivery(store, message.n, member.id), { type: "shown" });
      }
    });
    if (batch.length < BATCH) return;
    after = batch.at(-1)?.n ?? after;
  }
}

function retireFormerNames({ store, id: bus }: Bus, member: Member): void {
  for (const former of activeMembers(store, bus)) {
    if (former.id === member.id || former.profile.configPath !== member.profile.configPath) continue;
    retire(store, former);
    const { unread } = memberState(store, former.id);
    if (unread === 0 || member.profile.filters.includes(former.key)) continue;
    const text = `The former name ${former.profile.name} has ${count(unread, "unread message")}. To get its mail, add it to recipient_filters, beside ALL.`;
    addWarning(store, { kind: "renamed", member: member.id, text });
  }
}

/** If the name comes back, so does what was sent to it meanwhile. */
function retire(store: Store, { id }: Member): void {
  updateMember(store, id, { is_retired: 1, routed_for: null });
}
