// What an ntfy server does with a request. test/server/ntfy-contract.test.ts holds it against the real one.
import { responseError } from "../../src/transport/ntfy-errors.ts";

export const ENDPOINT = "http://ntfy.invalid";
const RETENTION_SECONDS = 12 * 3600;
const LONGEST_BODY = 4095;
const EDGES = /^\p{White_Space}+|\p{White_Space}+$/gu;

export const refusal = (code) => responseError(ENDPOINT, { status: Math.floor(code / 100) }, { code });

export class NtfyModel {
  /** A replay holds only this many bytes of a topic. */
  replayCap = Number.POSITIVE_INFINITY;
  /** Told of the packets that a restore has taken. */
  onLost = () => {};
  #topics = new Map();
  #rows = new Map();
  #position = 0;
  #subscribers = new Set();
  #buckets = new Map();

  constructor(clock, newId) {
    this.clock = clock;
    this.newId = newId;
  }

  /** Gives an address a burst of requests, and then one in each interval. Without `rate`, it lifts the limit. */
  limit(address, rate) {
    this.#buckets.set(address, rate && { ...rate, left: rate.burst, at: this.clock.monotonic() });
  }

  /** Each publish, poll and stream costs one request. */
  admit(address) {
    const bucket = this.#buckets.get(address);
    if (!bucket) return;
    const now = this.clock.monotonic();
    bucket.left = Math.min(bucket.burst, bucket.left + (now - bucket.at) / bucket.interval);
    bucket.at = now;
    if (bucket.left < 1) throw refusal(42901);
    bucket.left--;
  }

  /**
   * Subscribers get a message before it is stored, so one that `isUnstored` is live only. With a `lag` it has its place
   * at once but cannot be read yet, as on PostgreSQL.
   */
  publish({ topic, title, message, tags, priority }, { isUnstored, lag = 0 } = {}) {
    if (Buffer.byteLength(message) > LONGEST_BODY) throw refusal(40014);
    const time = Math.floor(this.clock.now() / 1000);
    const packet = Object.freeze({
      id: this.newId(),
      time,
      expires: time + RETENTION_SECONDS,
      event: "message",
      topic,
      title,
      message: message.replace(EDGES, "").replaceAll("\0", "") || "triggered",
      ...(priority !== 3 && { priority }),
      ...(tags.length > 0 && { tags }),
    });
    for (const { topics, onPacket } of this.#subscribers) if (topics.includes(topic)) onPacket(packet);
    if (isUnstored) throw refusal(50001);
    const row = { packet, position: ++this.#position, readableAt: this.clock.monotonic() + lag };
    this.#topics.getOrInsertComputed(topic, () => []).push(row);
    this.#rows.set(packet.id, row);
    return packet;
  }

  /** `leftOut` is what the cap has kept from this caller. A real server does not say. */
  poll({ topic, since, filter }) {
    const rows = this.#topics.get(topic) ?? [];
    // An id that is not known gives the whole cache.
    const position = this.#rows.get(since)?.position ?? 0;
    const time = /^\d{1,11}$/.test(since) ? Number(since) : 0;
    const start = rows.findLastIndex((row) => row.position <= position || row.packet.time < time) + 1;
    const now = this.clock.monotonic();
    const all = rows.slice(start).filter(({ readableAt }) => readableAt <= now);
    // Filters see only what the cap has left.
    const pastCap = this.#countPastCap(all);
    const matches = ({ id, tags }) =>
      !filter || (filter.id ? id === filter.id : filter.tags.split(",").every((tag) => tags?.includes(tag)));
    const select = (some) => some.map(({ packet }) => packet).filter(matches);
    return { packets: select(all.slice(pastCap)), leftOut: select(all.slice(0, pastCap)), isTruncated: pastCap > 0 };
  }

  /** Gives a function that ends the subscription. */
  subscribe(topics, onPacket) {
    const subscriber = { topics, onPacket };
    this.#subscribers.add(subscriber);
    return () => this.#subscribers.delete(subscriber);
  }

  /** The cache as it is now, for `restore`. */
  backup() {
    return this.#position;
  }

  /** Takes the cache back to a backup. Without one, it is empty. */
  restore(backup = 0) {
    for (const rows of this.#topics.values()) {
      const lost = rows.splice(rows.findLastIndex(({ position }) => position <= backup) + 1).map((row) => row.packet);
      for (const { id } of lost) this.#rows.delete(id);
      this.onLost(lost);
    }
  }

  #countPastCap(rows) {
    let room = this.replayCap;
    if (room === Number.POSITIVE_INFINITY) return 0;
    const isPastCap = (row) => {
      row.bytes ??= Buffer.byteLength(JSON.stringify(row.packet));
      room -= row.bytes;
      return room < 0;
    };
    return rows.findLastIndex(isPastCap) + 1;
  }
}
