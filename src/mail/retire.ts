import { exists } from "../base/files.ts";
import { count } from "../output/words.ts";
import { type Member, memberState, membersOn, updateProfile } from "../store/members.ts";
import { setRecord } from "../store/state.ts";
import { addWarning } from "../store/warnings.ts";
import type { Bus } from "./mailbox.ts";

// A name that nobody here has any more must not take mail, or its senders would be told "delivered". Its queue still
// goes out, and if the name comes back, so does what was sent to it meanwhile.

export const isRetired = ({ profile }: Member): boolean => profile.filters.length === 0;

export function retireFormerNames(bus: Bus, member: Member): void {
  for (const former of membersOn(bus.store, bus.id)) {
    if (former.id === member.id || former.profile.configPath !== member.profile.configPath || isRetired(former))
      continue;
    retire(bus, former);
    const { unread } = memberState(bus.store, former.id);
    if (unread === 0 || member.profile.filters.includes(former.key)) continue;
    const text = `The former name ${former.profile.name} has ${count(unread, "unread message")}. To get its mail, add it to recipient_filters, beside ALL.`;
    addWarning(bus.store, { member: member.id, text });
  }
}

export function retireDeletedRepos(bus: Bus): void {
  for (const member of membersOn(bus.store, bus.id)) {
    if (!isRetired(member) && !exists(member.profile.configPath)) retire(bus, member);
  }
}

function retire({ store }: Bus, { id, profile }: Member): void {
  updateProfile(store, id, { ...profile, filters: [] });
  setRecord(store, "routed", id, undefined);
}
