import { existsSync, rmSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { isRunning, stopWithProcess, untilStopped } from "../../base/process.ts";
import { MINUTE, SECOND } from "../../base/time.ts";
import { writeWhole } from "../../base/write-file.ts";
import { loadHost } from "../../config/identity.ts";
import { currentSession, SESSION_FILES, type Session, sessionFile } from "../../config/session.ts";
import type { Mailbox } from "../../identity/world.ts";
import type { Ring } from "../../output/notice.ts";
import { noticeText } from "../../output/notice.ts";
import type { Waker } from "../../runtime/follow.ts";
import { follow } from "../../runtime/follow.ts";
import { kernelLocks } from "../../store/lock.ts";
import { updateResident } from "../../store/residents.ts";
import { removeSession, removeSessionsBefore } from "../../store/sessions.ts";
import { watchBinary } from "../../world/upgrade.ts";
import { systemWorld } from "../../world/world.ts";

/** Claude Code reports a file only once it has been still for half a second. */
const PRESS_INTERVAL = 1.2 * SECOND;
const DEAF_AFTER = 6 * SECOND;

/** The detached process that captures for one session, and rings its doorbell where no monitor serves it. */
export async function serveDoorbell(): Promise<void> {
  const session = currentSession();
  const locks = kernelLocks(loadHost().stateDir);
  if (!session?.pid || !isRunning(session.pid) || !locks.tryLock(session.key)) return;
  const stop = untilStopped();
  stopWithProcess(stop, session.pid);
  let doorbell: Doorbell | undefined;
  await follow(systemWorld(), {
    upgrade: watchBinary(),
    role: "probing",
    signal: stop.signal,
    connect(mailbox, slot) {
      // After a restart of the machine, this session's pid may be one that an earlier session had.
      removeSessionsBefore(mailbox.store, Date.now() - uptime() * SECOND - MINUTE);
      doorbell = new Doorbell(mailbox, slot, session);
      return doorbell;
    },
    // Nobody would see it. `status` and the statusline show the same faults.
    onError() {},
  });
  if (isRunning(session.pid)) return;
  for (const kind of SESSION_FILES) rmSync(sessionFile(session, kind), { force: true });
  locks.remove(session.key);
  if (doorbell) removeSession(doorbell.mailbox.store, session.key);
}

/** Counts as a waker only while its rings are answered. It starts with a silent one. */
class Doorbell implements Waker {
  private role = "probing";
  private unansweredSince: number | undefined;
  private pressedAt = 0;
  private readonly noticePath: string;

  constructor(
    readonly mailbox: Mailbox,
    private readonly slot: number,
    private readonly session: Session,
  ) {
    this.noticePath = sessionFile(session, "notice");
    this.leave(existsSync(this.noticePath) ? undefined : "");
  }

  isReady(): boolean {
    if (this.unansweredSince === undefined) return true;
    const now = performance.now();
    if (!existsSync(this.noticePath)) {
      this.unansweredSince = undefined;
      this.become("doorbell");
    } else if (this.role !== "deaf" && now - this.unansweredSince > DEAF_AFTER) {
      writeWhole(this.noticePath, "");
      this.become("deaf");
    } else if (now - this.pressedAt > (this.role === "deaf" ? MINUTE / 4 : PRESS_INTERVAL)) {
      this.press();
    }
    return this.unansweredSince === undefined;
  }

  async ring(ring: Ring): Promise<void> {
    this.leave(noticeText(ring));
  }

  private leave(notice: string | undefined): void {
    if (notice !== undefined) writeWhole(this.noticePath, notice);
    this.unansweredSince = performance.now();
    this.press();
  }

  private press(): void {
    this.pressedAt = performance.now();
    writeFileSync(sessionFile(this.session, "doorbell"), `${Date.now()}\n`);
  }

  private become(role: string): void {
    if (role !== this.role) updateResident(this.mailbox.store, this.slot, { role });
    this.role = role;
  }
}
