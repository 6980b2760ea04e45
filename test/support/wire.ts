// The wire format, written from docs/delivery.md alone. It shares no code with src, so the two cannot drift together.
import { Database } from "bun:sqlite";
import { createHash, createPrivateKey, createPublicKey, randomBytes, sign } from "node:crypto";
import { join } from "node:path";
import { TOPIC } from "./ntfy.ts";

export const CONTROL = `${TOPIC}-ctl`;
export const BULK = `${TOPIC}-bulk`;

const PKCS8_ED25519 = Buffer.from("302e020100300506032b657004220420", "hex");

export const hash = (data) => createHash("sha256").update(data).digest("base64url").slice(0, 22);

export function newKey(seed = randomBytes(32)) {
  const privateKey = createPrivateKey({ key: Buffer.concat([PKCS8_ED25519, seed]), format: "der", type: "pkcs8" });
  const publicKey = createPublicKey(privateKey).export({ format: "jwk" }).x;
  return { privateKey, publicKey, secret: seed.toString("base64url") };
}

/** An unsigned packet. `more` adds tags or replaces them, and `undefined` leaves one out. */
export function packet(title, message, more = {}) {
  const tags = Object.entries({ bus: 1, id: randomBytes(6).toString("hex"), h: hash(message), t: Date.now(), ...more });
  return { title, message, tags: tags.filter(([, value]) => value).map(([name, value]) => `${name}=${value}`) };
}

/** With no key, the packet stays unsigned. */
export function signed(unsigned, key, topic = TOPIC) {
  if (!key) return unsigned;
  const tags = [...unsigned.tags, `k=${key.publicKey}`];
  const fields = ["ntfy-bus/1", topic, unsigned.title, String(unsigned.priority ?? 3), ...tags];
  const covered = Buffer.from(fields.map((field) => `${Buffer.byteLength(field)}:${field}`).join(""));
  return { ...unsigned, tags: [...tags, `sig=${sign(null, covered, key.privateKey).toString("base64url")}`] };
}

export const tagsOf = ({ tags = [] }) => Object.fromEntries(tags.map((tag) => tag.split("=")));

/** Publishes a packet from here, or a copy of one from `server.messages()`. */
export function post(server, { title, message, tags, priority = 3, topic = TOPIC }, headers = {}) {
  return server.publish(title, message, { tags: tags.join(), priority, ...headers }, topic);
}

/** Takes packets out of the server's cache, as an older backup would. Gives a way to put them back in their places. */
export function lose(server, ...packets) {
  const move = (prefix) => {
    using cache = new Database(join(server.dir, "cache.db"));
    cache.run("PRAGMA busy_timeout = 15000");
    for (const { id, topic } of packets) {
      const { changes } = cache.run("UPDATE messages SET topic = ? WHERE mid = ?", [prefix + topic, id]);
      if (changes !== 1) throw new Error(`The server does not hold ${id}.`);
    }
  };
  move("lost-");
  return () => move("");
}
