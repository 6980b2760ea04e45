import { renameSync } from "node:fs";
import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import type { Mailbox } from "../identity/world.ts";
import { isPacket, parseJson } from "../protocol/packet.ts";
import { hasPacketsAfter, packetsAfter } from "../store/packets.ts";
import { appendPrivately, sizeOf } from "./jsonl-file.ts";
import type { JsonlPosition } from "./jsonl-import.ts";
import { jsonlPath, jsonlPosition, withJsonl } from "./jsonl-import.ts";

/** At this size the file becomes `<name>.1`, in place of the previous one. */
const MAX_JSONL_BYTES = 16 * 1024 * 1024;

/**
 * Appends each packet of the topic to the identity's JSONL file, once. Lines written just before a crash are found
 * by the read that comes first, like anyone else's.
 */
export function jsonlExportJob(mailbox: Mailbox): Job {
  const { store, bus, identity } = mailbox;
  const path = jsonlPath(mailbox);
  const isBehind = (position: JsonlPosition | undefined): boolean =>
    !position?.isCreated || hasPacketsAfter(store, bus.id, position.exported);
  return {
    name: `Writing ${path}`,
    // On LifeOS a watcher of its own writes the file.
    dueIn: () => (path && !identity.host.isLifeOs && isBehind(jsonlPosition(mailbox, path)) ? 0 : NEVER),
    run: () => exportJsonl(mailbox).then(() => 1),
  };
}

async function exportJsonl(mailbox: Mailbox): Promise<void> {
  const { store, bus } = mailbox;
  await withJsonl(mailbox, async (path, position, save) => {
    for (let isMore = true; isMore; ) {
      const packets = packetsAfter(store, bus.id, position.exported);
      const isPresent = (n: number): boolean => position.present.some(([first, last]) => n >= first && n <= last);
      let text = packets.map(({ n, raw }) => (isPresent(n) || !isLine(raw) ? "" : `${raw}\n`)).join("");
      if (text && sizeOf(path) > position.offset) text = `\n${text}`;
      if (text && position.offset >= MAX_JSONL_BYTES) {
        renameSync(path, `${path}.1`);
        position.offset = 0;
      }
      const sizeBefore = sizeOf(path);
      appendPrivately(store.dir, path, text);
      // If someone else has written too, the offset stays, and the next read takes in their lines.
      const isAlone = sizeBefore === position.offset && sizeOf(path) === sizeBefore + Buffer.byteLength(text);
      if (isAlone) position.offset += Buffer.byteLength(text);
      position.exported = packets.at(-1)?.n ?? position.exported;
      position.present = position.present.filter(([, last]) => last > position.exported);
      position.isCreated = true;
      await save(isAlone ? undefined : "");
      isMore = packets.length > 0;
    }
  });
}

/** A row can be forged, and must not put other text into a file outside the state folder. */
function isLine(raw: string): boolean {
  return !/[\r\n]/.test(raw) && isPacket(parseJson(raw));
}
