import { dirname } from "node:path";
import { BusError, explain } from "../base/error.ts";
import { isInside, MiB } from "../base/files.ts";
import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import { appendFile, readFile, writeFile } from "../base/state-folder.ts";
import { isoSeconds, SECOND } from "../base/time.ts";
import { targetOf } from "../base/write-file.ts";
import { configuredPath } from "../config/identity.ts";
import { programLink, programPath } from "../config/program-path.ts";
import type { Mailbox } from "../identity/world.ts";
import { loadMessage } from "../inbox/page.ts";
import { log } from "../output/log.ts";
import { type Message, messageJson } from "../output/message.ts";
import { withoutControls } from "../output/quote.ts";
import { decodePacket } from "../protocol/decode.ts";
import { isId } from "../protocol/packet.ts";
import { formatTitle } from "../protocol/title.ts";
import { deliveriesAfter, isUnread, lastDeliveryNumber, startOfTail } from "../store/deliveries.ts";
import { memberState } from "../store/members.ts";
import { messageByNumber } from "../store/messages.ts";
import { storedPacket } from "../store/packets.ts";
import { getRecord, setRecord } from "../store/records.ts";

const USUAL_HOOK = "~/.claude/bin/bus-wake-notify.sh";
const LEDGER_LINES = { most: 500, kept: 300 };
const MAX_LEDGER_BYTES = 64 * MiB;
const MAX_ARGUMENT_LENGTH = 8192;

/** Logs each message that may wake and runs the notify hook for it, one at a time, beside the capture. */
export class Notifier implements Job {
  readonly name: string;
  /** Resolves once a hook that has begun has ended. */
  finished: Promise<unknown> = Promise.resolve();
  private cursor: number;
  /** At the very first start, mail up to here counts only if it is still unread. */
  private readonly backlogEnd: number;

  constructor(
    private readonly mailbox: Mailbox,
    private readonly ledgers: { wakeLog: string; seenIds: string },
  ) {
    const { store, member, identity } = mailbox;
    const notifiedTo = getRecord(store, "notifiedTo", member.id);
    this.name = `Notifying ${identity.name}`;
    this.cursor = notifiedTo ?? startOfTail(store, member.id, identity.config.waker.startup_tail);
    this.backlogEnd = notifiedTo === undefined ? lastDeliveryNumber(store) : 0;
    this.saveCursor();
  }

  dueIn(): number {
    return lastDeliveryNumber(this.mailbox.store) > this.cursor ? 0 : NEVER;
  }

  run(signal: AbortSignal): Promise<void> {
    const work = this.notifyAll(signal);
    this.finished = work.catch(() => {});
    return work;
  }

  private async notifyAll(signal: AbortSignal): Promise<void> {
    const { store, member } = this.mailbox;
    while (!signal.aborted) {
      const last = lastDeliveryNumber(store);
      const [next] = deliveriesAfter(store, member.id, this.cursor, 1);
      if (next?.may_wake && (next.n > this.backlogEnd || isUnread(next.state))) await this.notify(next.message);
      this.cursor = next?.n ?? last;
      if (!next) return;
      this.saveCursor();
    }
  }

  /** The id is written before the hook runs, so that a daemon which is killed does not run it again. */
  private async notify(n: number): Promise<void> {
    const { store, member } = this.mailbox;
    const message = await loadMessage(this.mailbox.bus, n);
    const packet = storedPacket(store, messageByNumber(store, n).packet);
    const title = packet?.title && !decodePacket(packet).part ? packet.title : formatTitle(message);
    const [seen, logged] = [linesOf(store.dir, this.ledgers.seenIds), linesOf(store.dir, this.ledgers.wakeLog)];
    if (!isId(message.id) || seen.includes(message.id) || seen.includes(packet?.id ?? "")) return;
    appendLine(
      store.dir,
      this.ledgers.wakeLog,
      logged,
      JSON.stringify({ ts: isoSeconds(Date.now()), title, id: message.id }),
    );
    appendLine(store.dir, this.ledgers.seenIds, seen, message.id);
    if (!memberState(store, member.id).is_muted)
      await this.runHook(title, message).catch((error) => log.warn(explain(error)));
  }

  private async runHook(title: string, message: Message): Promise<void> {
    const { identity } = this.mailbox;
    const { notify_hook, notify_timeout_seconds } = identity.config.waker;
    const path = configuredPath(identity, notify_hook || USUAL_HOOK) ?? "";
    const hook = Bun.which(path);
    if (!hook) return;
    if ([path, targetOf(path)].some((place) => isInside(identity.host.stateDir, place))) {
      throw new BusError(
        "config",
        `${hook} is not run, since sandboxed code can write to it.`,
        "Move it out of state_dir.",
      );
    }
    // One line with no escapes, which no program can take for an option.
    const argument = withoutControls(title.replace(/\s+/g, " ")).replace(/^-/, " -").slice(0, MAX_ARGUMENT_LENGTH);
    const PATH = [process.env.PATH ?? "/usr/bin:/bin", dirname(programLink()), dirname(programPath())].join(":");
    const child = Bun.spawn([hook, argument], {
      env: { ...process.env, PATH },
      stdio: [Buffer.from(`${JSON.stringify(messageJson(message))}\n`), "inherit", "inherit"],
      // In a group of its own, so that the time limit also ends what it has started.
      detached: true,
    });
    const timer = setTimeout(() => process.kill(-child.pid, "SIGKILL"), notify_timeout_seconds * SECOND);
    const status = await child.exited;
    clearTimeout(timer);
    if (status !== 0)
      log.warn(
        `${hook} ${child.signalCode ? "ran out of time, or was killed," : `exited ${status}`} on ${message.id}.`,
      );
  }

  private saveCursor(): void {
    setRecord(this.mailbox.store, "notifiedTo", this.mailbox.member.id, this.cursor);
  }
}

function linesOf(stateDir: string, path: string): string[] {
  return readFile(stateDir, path, MAX_LEDGER_BYTES)?.match(/[^\r\n]+/g) ?? [];
}

function appendLine(stateDir: string, path: string, lines: string[], line: string): void {
  if (lines.length < LEDGER_LINES.most) appendFile(stateDir, path, `${line}\n`);
  else writeFile(stateDir, path, `${[...lines, line].slice(-LEDGER_LINES.kept).join("\n")}\n`);
}
