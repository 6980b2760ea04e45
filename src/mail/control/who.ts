import { BusError, hasCode } from "../../base/error.ts";
import { isoSeconds, pause, SECOND } from "../../base/time.ts";
import { oneLine } from "../../output/quote.ts";
import { ago, columns } from "../../output/words.ts";
import type { Mailbox } from "../mailbox.ts";
import { listeningMembers, rosterOf } from "./roster.ts";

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

const PING_TIME = 2 * SECOND;

/** Asks who is listening, and gives them time to answer. Gives the server's time of the ping. */
export async function ping({ bus, member }: Mailbox, time = PING_TIME): Promise<number> {
  if (bus.isLocal) return Number.POSITIVE_INFINITY;
  const { publishNote } = await import("./send-notes.ts");
  const echo = await publishNote(bus, member, "ping", {}).catch((error) => {
    if (!hasCode(error, "denied")) throw error;
    throw new BusError("denied", "A ping needs the control topic, which the server denies.", "See `ntfy-bus doctor`.");
  });
  await pause(time);
  return echo.time;
}

export function whoIsThere({ bus }: Mailbox, pingedAt?: number): Who[] {
  const here = pingedAt ? listeningMembers(bus).map(({ key }) => key) : [];
  return rosterOf(bus).map(({ key, name, seen_at, about, listening_at }) => ({
    name,
    seen: isoSeconds(seen_at * SECOND),
    ...about,
    listening: pingedAt ? here.includes(key) || (listening_at ?? 0) >= pingedAt : undefined,
  }));
}

export function whoLines(list: Who[]): string[] {
  return columns(
    list.map(({ name, seen, host, harness, version, aliases, listening }) => [
      name,
      ...(listening === undefined ? [] : [listening ? "listening" : "silent"]),
      `seen ${ago(Date.parse(seen))}`,
      ...[host, harness, version].map((text) => (text ? oneLine(text, 40) : "")),
      aliases ? `also ${aliases.slice(0, 10).join(", ")}` : "",
    ]),
  );
}
