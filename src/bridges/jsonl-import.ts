import { isInside, readOptional, versionOf } from "../base/files.ts";
import type { Job } from "../base/job.ts";
import { NEVER } from "../base/job.ts";
import { SECOND } from "../base/time.ts";
import type { Identity } from "../config/identity.ts";
import { configuredPath } from "../config/identity.ts";
import type { Bus, Mailbox } from "../identity/world.ts";
import { MAX_BODY_BYTES } from "../protocol/body.ts";
import { digest, isPacket, type Packet, parseJson } from "../protocol/packet.ts";
import { addRange } from "../protocol/ranges.ts";
import { withLock } from "../store/lock.ts";
import { packetNumbers } from "../store/packets.ts";
import type { Records } from "../store/records.ts";
import { getRecord, setRecord } from "../store/records.ts";
import { ingest } from "../sync/ingest.ts";
import { readRange, sizeOf } from "./jsonl-file.ts";

export type JsonlPosition = Records["jsonl"];

const TAIL_BYTES = 256;
const CHUNK_BYTES = 1024 * 1024;
const MAX_LINE_BYTES = 8 * MAX_BODY_BYTES;

/** Ingests what others have appended to the identity's JSONL file. */
export function jsonlImportJob(mailbox: Mailbox): Job {
  const path = jsonlPath(mailbox);
  const hasChanged = (): boolean =>
    !!path && sizeOf(path) > 0 && versionOf(path) !== jsonlPosition(mailbox, path)?.version;
  return {
    name: `Reading ${path}`,
    dueIn: () => (hasChanged() ? 0 : NEVER),
    // A file that grows all the time, or that another process is reading, is looked at again later.
    run: () => withJsonl(mailbox, async () => {}).then(() => SECOND / 4),
  };
}

export function jsonlPath({ identity }: Mailbox): string | undefined {
  return configuredPath(identity, identity.config.inbox_jsonl);
}

export function jsonlPosition({ store, bus }: Mailbox, path: string): JsonlPosition | undefined {
  return getRecord(store, "jsonl", `${bus.id}:${path}`);
}

/** The bash version kept the ids that it had woken for beside the JSONL file. */
export function idsWokenByBashVersion(identity: Identity): string[] {
  const inbox = configuredPath(identity, identity.config.inbox_jsonl);
  if (!inbox || isInside(identity.host.stateDir, inbox)) return [];
  return readOptional(`${inbox.replace(/\.jsonl$/, "")}.wake-seen`).match(/\S+/g) ?? [];
}

/** Reads the file to its end, then runs `work`, with no other process of ours at the file. */
export async function withJsonl(
  mailbox: Mailbox,
  work: (path: string, position: JsonlPosition, save: (version?: string) => Promise<void>) => Promise<void>,
): Promise<void> {
  const { bus, store } = mailbox;
  const path = jsonlPath(mailbox);
  if (!path) return;
  await withLock(store, `jsonl-${digest(path)}`, 2 * SECOND, async () => {
    const key = `${bus.id}:${path}`;
    const position = jsonlPosition(mailbox, path) ?? { version: "", offset: 0, tail: "", exported: 0, present: [] };
    const save = async (version = versionOf(path)): Promise<void> =>
      setRecord(store, "jsonl", key, Object.assign(position, { version, tail: tailAt(bus, path, position.offset) }));

    const version = versionOf(path);
    if (version !== position.version) {
      // The bytes before the offset tell whether this is still the same file, however it was rotated.
      if (position.offset > 0 && tailAt(bus, path, position.offset) !== position.tail) {
        if (tailAt(bus, `${path}.1`, position.offset) === position.tail) await readOn(bus, `${path}.1`, position);
        position.offset = 0;
      }
      await readOn(bus, path, position);
      await save(version);
    }
    await work(path, position, save);
  });
}

/** Stops before a last line that has no newline yet. */
async function readOn(bus: Bus, path: string, position: JsonlPosition): Promise<void> {
  for (let size = CHUNK_BYTES; position.offset < sizeOf(path); ) {
    const chunk = readRange(bus.store.dir, path, position.offset, size);
    const end = chunk.lastIndexOf("\n") + 1;
    if (end === 0 && chunk.length < size) return;
    if (end === 0 && size < MAX_LINE_BYTES) {
      size *= 2;
      continue;
    }
    const packets = chunk
      .toString("utf8", 0, end)
      .split("\n")
      .flatMap(parseLine)
      .filter(({ topic }) => topic === bus.topic);
    await ingest(bus, packets, { origin: "import" });
    for (const n of packetNumbers(
      bus.store,
      bus.id,
      packets.map(({ id }) => id),
    )) {
      if (n > position.exported) addRange(position.present, n, n);
    }
    position.offset += end || chunk.length;
  }
}

/** A writer that was killed leaves a torn line, and the next record is glued to it. */
function parseLine(line: string): Packet[] {
  const record = parseJson(line) ?? parseJson(line.slice(Math.max(line.lastIndexOf('{"id":'), 0)));
  return isPacket(record) ? [record] : [];
}

function tailAt({ store }: Bus, path: string, offset: number): string {
  if (offset === 0 || sizeOf(path) < offset) return "";
  const length = Math.min(offset, TAIL_BYTES);
  return digest(readRange(store.dir, path, offset - length, length));
}
