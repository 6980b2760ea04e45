import { exists } from "../base/files.ts";
import { findHost, loadIdentity } from "../config/identity.ts";
import { hostConfigPath } from "../config/paths.ts";
import type { Config } from "../config/schema.ts";
import { parseConfig } from "../config/schema.ts";
import { currentSession } from "../config/session.ts";
import { leadershipOf } from "../identity/leader.ts";
import type { Mailbox, World } from "../identity/world.ts";
import { mailboxOn, openBus } from "../runtime/mailbox.ts";
import { memberState } from "../store/members.ts";
import { queueOf } from "../store/outbox.ts";
import { liveWakers } from "../wake/wakers.ts";
import { isDaemonRunning } from "./daemon-probe.ts";

export interface Segment {
  state: "armed" | "down" | "silent";
  unread: number;
  queued: number;
  /** Empty where nothing is to be shown. */
  text: string;
}

const SILENT: Segment = { state: "silent", unread: 0, queued: 0, text: "" };

/** Never throws, and asks no server. A config or store that cannot be used means that mail cannot arrive. */
export async function statuslineSegment(world: World): Promise<Segment> {
  let config: Config | undefined;
  try {
    const identity = loadIdentity();
    config = identity.config;
    if (isOff(config)) return SILENT;
    const mailbox = await mailboxOn(openBus(world, identity), currentSession());
    const { store, member, bus } = mailbox;
    const isArmed = hasWaker(mailbox) && leadershipOf(bus).isHealthy;
    return segment(config, isArmed, memberState(store, member.id).unread, queueOf(store, member.id).queued);
  } catch {
    if (!exists(hostConfigPath())) return SILENT;
    config ??= findHost()?.config;
    config ??= parseConfig("{}", "");
    return isOff(config) ? SILENT : segment(config, false, 0, 0);
  }
}

function isOff({ statusline, waker }: Config): boolean {
  return !statusline.enabled || waker.mode === "none";
}

function segment({ statusline }: Config, isArmed: boolean, unread: number, queued: number): Segment {
  const counts = [unread > 0 && `${unread} unread`, queued > 0 && `${queued} queued`].filter(Boolean).join(", ");
  const state = isArmed ? `${statusline.icon_armed} armed` : `${statusline.icon_down} DOWN`;
  const text = `${statusline.label}: ${state}${counts && ` (${counts})`}`;
  return { state: isArmed ? "armed" : "down", unread, queued, text: isArmed || statusline.show_when_down ? text : "" };
}

function hasWaker(mailbox: Mailbox): boolean {
  const { session, identity } = mailbox;
  const { mode } = identity.config.waker;
  if (mode === "systemd" || mode === "pidfile") return isDaemonRunning(mailbox, mode);
  return liveWakers(mailbox).some(({ key }) => !session || key === session.key);
}
