import { Database } from "bun:sqlite";
import { join } from "node:path";
import { draftOf, encodeMessage } from "../../src/protocol/encode.ts";
import { newId } from "../../src/protocol/packet.ts";
import { generateKeyPair, sign } from "../../src/protocol/signature.ts";
import { host } from "../support/host.ts";
import { startNtfy, TOPIC } from "../support/ntfy.ts";
import { percentile, timed } from "./measure.ts";
import { ratio } from "./row.ts";

const SENDERS = 20;
const ONE_IN = 20;
const ROUNDS = 3;

/** Straight into ntfy's cache: it takes longer over each publish as a topic grows. */
async function fillCache(server, count) {
  const keys = await Promise.all(Array.from({ length: SENDERS }, generateKeyPair));
  const drafts = await Promise.all(
    Array.from({ length: count }, (_, n) => {
      const sender = n % SENDERS;
      const title = `Peer${sender}→${sender === 0 ? "Bob" : "Other"}: note ${n}`;
      const [part] = encodeMessage(
        { id: newId(), title, body: Buffer.from("some words ".repeat(1 + (n % 30))), priority: 3 },
        4000,
      );
      const stamp = { stream: `stream${sender}`, seq: Math.floor(n / SENDERS) + 1, sentAt: Date.now() };
      return sign(draftOf(part, TOPIC, stamp), TOPIC, keys[sender]);
    }),
  );
  const cache = new Database(join(server.dir, "cache.db"));
  const { id, ...model } = cache.query("SELECT * FROM messages WHERE topic = ? LIMIT 1").get(TOPIC);
  const insert = cache.query(
    `INSERT INTO messages (${Object.keys(model)}) VALUES (${Object.keys(model).map(() => "?")})`,
  );
  cache.transaction(() => {
    for (const { title, message, tags } of drafts) {
      const mid = newId();
      insert.run(...Object.values({ ...model, mid, sequence_id: mid, title, message, tags: tags.join(), priority: 0 }));
    }
  })();
  cache.close();
}

export async function* catchUp() {
  for (const count of [2000, 20_000]) {
    const server = await startNtfy();
    const hosts = [];
    for (let round = 0; round < ROUNDS; round++) hosts.push(await host("Bob", server));
    await fillCache(server, count);
    const runs = [];
    for (const bob of hosts) {
      const curl = timed(
        bob,
        ["curl", "-sS", `${server.url}/${TOPIC}/json?poll=1`],
        (out) => out.length > count * 200,
      )();
      const start = performance.now();
      const status = bob.start(["status", "--json"]);
      // Sampled, because a child's rusage starts from this process's own peak.
      let memory = 0;
      const sampler = setInterval(async () => {
        const text = await Bun.file(`/proc/${status.pid}/status`)
          .text()
          .catch(() => "");
        memory = Number(/VmHWM:\s*(\d+)/.exec(text)?.[1] ?? memory * 1024) / 1024;
      }, 20);
      await status.exit();
      clearInterval(sampler);
      if (status.json[0].unread !== count / ONE_IN) throw new Error(`Not caught up: ${status.stdout}`);
      runs.push({ curl, ours: performance.now() - start, memory });
    }
    const median = (key) =>
      percentile(
        runs.map((run) => run[key]),
        0.5,
      );
    const work = `catching up on ${count.toLocaleString("en")} signed messages`;
    yield ratio(work, median("ours"), "`curl`", median("curl"), 2);
    yield { work: `${work}, peak RSS`, ours: median("memory"), unit: "MB", kind: "limit", target: 150 };
  }
}
