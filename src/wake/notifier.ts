import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { explain } from "../base/error.ts";
import { readText, writeAtomically } from "../base/files.ts";
import { isoSeconds, SECOND } from "../base/time.ts";
import { configuredPath } from "../config/identity.ts";
import type { Mailbox } from "../mail/mailbox.ts";
import { loadMessage } from "../mail/reading/inbox.ts";
import { type Message, messageJson } from "../output/message.ts";
import { warn } from "../output/print.ts";
import { openPacket } from "../protocol/envelope.ts";
import type { Packet } from "../protocol/packet.ts";
import { formatTitle } from "../protocol/title.ts";
import { deliveriesAfter, lastDeliveryNumber, startOfTail } from "../store/deliveries.ts";
import { memberState } from "../store/members.ts";
import { headingByNumber } from "../store/messages.ts";
import { rawPacket } from "../store/packets.ts";
import { getRecord, setRecord } from "../store/state.ts";

const USUAL_HOOK = "~/.claude/bin/bus-wake-notify.sh";
const LEDGER_LINES = { most: 500, kept: 300 };
const MAX_ARGUMENT_LENGTH = 8192;

/** Logs each message that may wake and runs the notify hook for it, one at a time, beside the capture. */
export class Notifier {
  private running: Promise<void> | undefined;
  private isStopped = false;
  private cursor: number;
  /** At the very first start, mail up to here counts only if it is still unread. */
  private readonly backlogEnd: number;

  constructor(
    private readonly mailbox: Mailbox,
    private readonly ledgers: { wakeLog: string; seenIds: string },
  ) {
    const { store, member, identity } = mailbox;
    const mark = getRecord(store, "mark", `notified:${member.id}`);
    this.cursor = mark ?? startOfTail(store, member.id, identity.config.waker.startup_tail);
    this.backlogEnd = mark === undefined ? lastDeliveryNumber(store) : 0;
    this.saveCursor();
  }

  start(): void {
    this.running ??= this.catchUp()
      .catch((error) => warn(explain(error)))
      .finally(() => {
        this.running = undefined;
      });
  }

  /** Lets a hook that has begun finish. */
  async stop(): Promise<void> {
    this.isStopped = true;
    await this.running;
  }

  private async catchUp(): Promise<void> {
    const { store, member } = this.mailbox;
    while (!this.isStopped) {
      const last = lastDeliveryNumber(store);
      const [next] = deliveriesAfter(store, member.id, this.cursor, 1);
      if (next?.wake === "yes" && (next.n > this.backlogEnd || next.state === "unread"))
        await this.notify(next.message);
      this.cursor = next?.n ?? last;
      if (!next) return;
      this.saveCursor();
    }
  }

  /** The id is written before the hook runs, so that a daemon which is killed does not run it again. */
  private async notify(n: number): Promise<void> {
    const { store, member } = this.mailbox;
    const message = await loadMessage(this.mailbox, n);
    const packet: Packet = JSON.parse(rawPacket(store, headingByNumber(store, n).packet) ?? "{}");
    const title = packet.title && !openPacket(packet).part ? packet.title : formatTitle(message);
    const [seen, logged] = await Promise.all([linesOf(this.ledgers.seenIds), linesOf(this.ledgers.wakeLog)]);
    if (seen.includes(message.id) || seen.includes(packet.id)) return;
    appendLine(this.ledgers.wakeLog, logged, JSON.stringify({ ts: isoSeconds(Date.now()), title, id: message.id }));
    appendLine(this.ledgers.seenIds, seen, message.id);
    if (!memberState(store, member.id).muted) await this.runHook(title, message).catch((error) => warn(explain(error)));
  }

  private async runHook(title: string, message: Message): Promise<void> {
    const { identity } = this.mailbox;
    const { notify_hook, notify_timeout_seconds } = identity.config.waker;
    const hook = Bun.which(configuredPath(identity, notify_hook || USUAL_HOOK) ?? "");
    if (!hook) return;
    const child = Bun.spawn([hook, title.replaceAll("\0", "").slice(0, MAX_ARGUMENT_LENGTH)], {
      stdio: [Buffer.from(`${JSON.stringify(messageJson(message))}\n`), "inherit", "inherit"],
      // In a group of its own, so that the time limit also ends what it has started.
      detached: true,
    });
    const timer = setTimeout(() => process.kill(-child.pid, "SIGKILL"), notify_timeout_seconds * SECOND);
    const status = await child.exited;
    clearTimeout(timer);
    if (status !== 0)
      warn(`${hook} ${child.signalCode ? "ran out of time, or was killed," : `exited ${status}`} on ${message.id}.`);
  }

  private saveCursor(): void {
    setRecord(this.mailbox.store, "mark", `notified:${this.mailbox.member.id}`, this.cursor);
  }
}

async function linesOf(path: string): Promise<string[]> {
  return (await readText(path))?.match(/[^\r\n]+/g) ?? [];
}

function appendLine(path: string, lines: string[], line: string): void {
  mkdirSync(dirname(path), { recursive: true });
  if (lines.length < LEDGER_LINES.most) appendFileSync(path, `${line}\n`);
  else writeAtomically(path, `${[...lines, line].slice(-LEDGER_LINES.kept).join("\n")}\n`);
}
