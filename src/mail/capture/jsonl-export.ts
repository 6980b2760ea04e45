import { appendFileSync, chmodSync, mkdirSync, renameSync } from "node:fs";
import { dirname } from "node:path";
import { packetsAfter } from "../../store/packets.ts";
import { getRecord } from "../../store/state.ts";
import type { Mailbox } from "../mailbox.ts";
import { withJsonl } from "./jsonl-import.ts";
import { jsonlPath } from "./refresh.ts";

/** At this size the file becomes `<name>.1`, in place of the previous one. */
const MAX_JSONL_BYTES = 16 * 1024 * 1024;

/**
 * Appends each packet of the topic to the identity's JSONL file, once. Lines written just before a crash are found
 * by the read that comes first, like anyone else's.
 */
export async function exportJsonl(mailbox: Mailbox): Promise<void> {
  const { store, bus, identity } = mailbox;
  const file = jsonlPath(mailbox);
  // On LifeOS a watcher of its own writes the file.
  if (!file || identity.host.isLifeOs) return;
  const record = getRecord(store, "jsonl", `${bus.id}:${file}`);
  if (record?.isCreated && packetsAfter(store, bus.id, record.exported).length === 0) return;

  await withJsonl(mailbox, async (path, position, save) => {
    mkdirSync(dirname(path), { recursive: true });
    for (let isMore = true; isMore; ) {
      const packets = packetsAfter(store, bus.id, position.exported);
      const isPresent = (n: number): boolean => position.present.some(([first, last]) => n >= first && n <= last);
      let text = packets.map(({ n, raw }) => (isPresent(n) ? "" : `${raw}\n`)).join("");
      if (text && Bun.file(path).size > position.offset) text = `\n${text}`;
      if (text && position.offset >= MAX_JSONL_BYTES) {
        renameSync(path, `${path}.1`);
        position.offset = 0;
      }
      const sizeBefore = Bun.file(path).size;
      appendFileSync(path, text);
      chmodSync(path, 0o600);
      // If someone else has written too, the offset stays, and the next read takes in their lines.
      const isAlone = sizeBefore === position.offset && Bun.file(path).size === sizeBefore + Buffer.byteLength(text);
      if (isAlone) position.offset += Buffer.byteLength(text);
      position.exported = packets.at(-1)?.n ?? position.exported;
      position.present = position.present.filter(([, last]) => last > position.exported);
      position.isCreated = true;
      await save(isAlone ? undefined : "");
      isMore = packets.length > 0;
    }
  });
}
