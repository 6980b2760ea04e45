import { BusError, hasCode } from "../base/error.ts";
import { NEVER } from "../base/job.ts";
import { isoSeconds, SECOND } from "../base/time.ts";
import { connect } from "../identity/connection.ts";
import { listeningMembers, rosterOf } from "../identity/roster.ts";
import { publishControl } from "../identity/signing.ts";
import type { Mailbox } from "../identity/world.ts";
import { oneLine } from "../output/quote.ts";
import { ago, columns } from "../output/words.ts";

export interface Who {
  name: string;
  seen: string;
  host?: string;
  harness?: string;
  version?: string;
  aliases?: string[];
  /** Known only after a ping. */
  listening?: boolean;
}

export const USUAL_PING_TIME = 2 * SECOND;

/** Asks who is listening, and gives them time to answer. Gives the server's time of the ping. */
export async function ping({ bus, identity, store }: Mailbox, time: number): Promise<number> {
  if (bus.isLocal) return NEVER;
  const echo = await publishControl(bus, connect(bus, "automatic"), {
    name: identity.name,
    kind: "ping",
    text: "{}",
  }).catch((error) => {
    if (!hasCode(error, "denied")) throw error;
    throw new BusError("denied", "A ping needs the control topic, which the server denies.", "See `ntfy-bus doctor`.");
  });
  await store.clock.sleep(time);
  return echo.time;
}

export function whoIsThere({ bus }: Mailbox, pingTime?: number): Who[] {
  const here = pingTime ? listeningMembers(bus).map(({ key }) => key) : [];
  return rosterOf(bus).map(({ key, name, seen_time, about, listening_time }) => ({
    name,
    seen: isoSeconds(seen_time * SECOND),
    ...about,
    listening: pingTime ? here.includes(key) || (listening_time ?? 0) >= pingTime : undefined,
  }));
}

export function whoLines(list: Who[], now: number): string[] {
  return columns(
    list.map(({ name, seen, host, harness, version, aliases, listening }) => [
      name,
      ...(listening === undefined ? [] : [listening ? "listening" : "silent"]),
      `seen ${ago(Date.parse(seen), now)}`,
      ...[host, harness, version].map((text) => (text ? oneLine(text, 40) : "")),
      aliases ? `also ${aliases.slice(0, 10).join(", ")}` : "",
    ]),
  );
}
