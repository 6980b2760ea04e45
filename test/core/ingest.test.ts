import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { identityFrom } from "../../src/config/identity.ts";
import { parseConfig } from "../../src/config/schema.ts";
import { readInbox } from "../../src/inbox/inbox.ts";
import { UNLIMITED } from "../../src/output/message.ts";
import { draftOf, encodeMessage } from "../../src/protocol/encode.ts";
import { generateKeyPair, sign } from "../../src/protocol/signature.ts";
import { mailboxOn, openBus } from "../../src/runtime/mailbox.ts";
import { ingest } from "../../src/sync/ingest.ts";
import { systemWorld } from "../../src/world/world.ts";
import { scratchDir } from "../support/scratch.ts";

const key = await generateKeyPair();

async function draftsOf(bodies) {
  const drafts = bodies.flatMap((body, n) =>
    encodeMessage({ id: `m${n}`, title: "Ann→Bob: s", body: Buffer.from(body), priority: 3 }, 8).map((part) =>
      sign(draftOf(part, "agent-bus", { stream: "ann", seq: n + 1 }), "agent-bus", key),
    ),
  );
  return Promise.all(drafts);
}

test("in any order, with repeats, retries and truncated copies, each message arrives whole, once, in order", async () => {
  const config = parseConfig('{"agent_id": "Bob"}', "test");
  const bodies = fc.array(fc.string({ minLength: 1, maxLength: 30 }), { minLength: 1, maxLength: 5 });
  const arrivesOnce = fc.asyncProperty(bodies, fc.gen(), async (sent, draw) => {
    const identity = identityFrom({ config, stateDir: scratchDir("store"), isLocked: true });
    const mailbox = await mailboxOn(openBus(systemWorld(), identity));
    const time = Math.floor(Date.now() / 1000);
    const packets = (await draftsOf(sent)).flatMap((draft, n) => {
      const packet = { id: `p${n}`, time, event: "message", ...draft };
      const cut = { ...packet, id: `cut${n}`, message: packet.message.slice(0, -1) };
      return [packet, ...draw(fc.subarray, [packet, { ...packet, id: `retry${n}` }, cut])];
    });
    const shuffled = draw(fc.shuffledSubarray, packets, { minLength: packets.length });
    while (shuffled.length > 0)
      await ingest(mailbox.bus, shuffled.splice(0, draw(fc.integer, { min: 1, max: 4 })), { origin: "live" });

    const page = {};
    await readInbox(mailbox, { limit: 20, mode: "read", format: "json", room: UNLIMITED }, (shown) =>
      Object.assign(page, shown),
    );
    expect(page.messages.map(({ body }) => Buffer.from(body).toString()).reverse()).toEqual(sent);
    expect(page.messages.filter(({ trust, incomplete }) => trust !== "verified" || incomplete)).toEqual([]);
    expect(page.warnings).toEqual([]);
  });
  await fc.assert(arrivesOnce, { seed: 1, numRuns: 100 });
});
