import { isInside, readOptional } from "../base/files.ts";
import { SECOND } from "../base/time.ts";
import { configuredPath, type Identity } from "../config/identity.ts";
import { nameKey } from "../protocol/names.ts";
import { isAddressed } from "../protocol/title.ts";
import { markRead, readByAny } from "../store/deliveries.ts";
import {
  addMember,
  type Member,
  membersFrom,
  membersNamed,
  membersOn,
  moveMember,
  type Profile,
  settleMembers,
  updateProfile,
} from "../store/members.ts";
import { headingsTo, recipientLists } from "../store/messages.ts";
import { noteName } from "../store/names.ts";
import { noteNews } from "../store/receipts.ts";
import { getRecord, setRecord } from "../store/state.ts";
import { captureHealth } from "./capture/health.ts";
import { deliver } from "./ingest/deliver.ts";
import type { Bus } from "./mailbox.ts";
import { isRetired, retireFormerNames } from "./retire.ts";
import { withTrust } from "./trust.ts";

const BATCH = 2000;

/** Brings the store up to date with an identity that is new, has a changed config, or has a new endpoint. */
export async function enrol(bus: Bus, identity: Identity, profile: Profile, setupAt?: number): Promise<Member> {
  const { store } = bus;
  const key = nameKey(identity.name);
  const woken = idsWokenByBashVersion(identity);
  const configTime = Math.floor(Bun.file(identity.configPath).lastModified / SECOND) * SECOND;
  const find = (): Member | undefined => membersNamed(store, key).find((member) => member.bus === bus.id);

  const member = store.write(() => {
    if (!find()) followEndpoint(bus, key, profile);
    const known = find();
    if (!known) addMember(store, bus.id, key, unfinished(profile), setupAt ?? Math.min(configTime, Date.now()));
    const member = find() as Member;
    if (!known && woken.length > 0) setRecord(store, "woken", member.id, woken);
    if (known) updateProfile(store, member.id, unfinished(profile));
    return { ...member, profile };
  });
  const routed = JSON.stringify([bus.id, profile.filters, profile.requireVerified]);
  if (getRecord(store, "routed", member.id) !== routed) await deliverStoredMail(bus, member);
  store.write(() => {
    updateProfile(store, member.id, profile);
    noteName(store, bus.id, key, identity.name, Math.floor(Date.now() / SECOND));
    noteNews(store, member.id);
    retireFormerNames(bus, member);
    setRecord(store, "routed", member.id, routed);
    if (bus.isLocal || captureHealth(bus).isHealthy) settleMembers(store, bus.id);
  });
  return member;
}

/** New mail is routed by it at once. It differs from the real profile, so an enrolment that is killed runs again. */
function unfinished(profile: Profile): Profile {
  return { ...profile, isUnfinished: true };
}

/** Moves the identity off its old bus, and with it every other that takes its endpoint from the same file. */
function followEndpoint({ store, id }: Bus, key: string, profile: Profile): void {
  const namesakes = membersNamed(store, key);
  const taken = new Set(membersOn(store, id).map((member) => member.key));
  const old =
    namesakes.find((member) => member.profile.configPath === profile.configPath) ??
    namesakes.find((member) => member.profile.namedIn === profile.namedIn) ??
    // The name has changed too. The former one comes along, or its queue would be left behind.
    membersFrom(store, profile.configPath).findLast((member) => !isRetired(member) && !taken.has(member.key));
  if (!old) return;
  const isSameFile = old.profile.namedIn === profile.namedIn;
  for (const member of membersOn(store, old.bus)) {
    const follows = isSameFile && member.profile.namedIn === profile.namedIn && !taken.has(member.key);
    if (member.id !== old.id && !follows) continue;
    moveMember(store, member.id, id);
    updateProfile(store, member.id, unfinished(member.profile));
  }
}

/** Mail that another identity of this host captured before this one could be routed to. */
async function deliverStoredMail(bus: Bus, member: Member): Promise<void> {
  const { store } = bus;
  const lists = recipientLists(store, bus.id).filter((list) => isAddressed(list.split(","), member.profile.filters));
  const formerIds = membersFrom(store, member.profile.configPath).map(({ id }) => id);
  for (let after = 0; lists.length > 0; ) {
    const batch = await Promise.all(headingsTo(store, bus.id, lists, after, BATCH).map((m) => withTrust(bus, m)));
    store.write(() => {
      for (const message of batch) deliver(bus, [member], message);
      // What this agent has read under a former name is not new to it.
      markRead(
        store,
        member.id,
        readByAny(
          store,
          formerIds,
          batch.map(({ n }) => n),
        ),
      );
    });
    if (batch.length < BATCH) return;
    after = batch.at(-1)?.n ?? after;
  }
}

function idsWokenByBashVersion(identity: Identity): string[] {
  const inbox = configuredPath(identity, identity.config.inbox_jsonl);
  const ledger =
    inbox && !isInside(identity.host.stateDir, inbox) ? readOptional(`${inbox.replace(/\.jsonl$/, "")}.wake-seen`) : "";
  return ledger.match(/\S+/g) ?? [];
}
