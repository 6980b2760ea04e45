import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { identityFrom } from "../../src/config/identity.ts";
import { parseConfig } from "../../src/config/schema.ts";
import { ingest } from "../../src/mail/ingest/ingest.ts";
import { mailboxOf } from "../../src/mail/mailbox.ts";
import { readInbox } from "../../src/mail/reading/inbox.ts";
import { draftOf, paginate } from "../../src/protocol/envelope.ts";
import { generateKeyPair, sign } from "../../src/protocol/signature.ts";
import { scratchDir } from "../support/scratch.ts";

const key = await generateKeyPair();

async function draftsOf(bodies) {
  const drafts = bodies.flatMap((body, n) =>
    paginate({ id: `m${n}`, title: "Ann→Bob: s", body: Buffer.from(body), priority: 3 }, 8).map((page) =>
      sign(draftOf(page, "agent-bus", { stream: "ann", seq: n + 1 }), "agent-bus", key),
    ),
  );
  return Promise.all(drafts);
}

test("in any order, with repeats, retries and truncated copies, each message arrives whole, once, in order", async () => {
  const config = parseConfig('{"agent_id": "Bob"}', "test");
  const bodies = fc.array(fc.string({ minLength: 1, maxLength: 30 }), { minLength: 1, maxLength: 5 });
  const arrivesOnce = fc.asyncProperty(bodies, fc.gen(), async (sent, draw) => {
    const mailbox = await mailboxOf(identityFrom({ config, stateDir: scratchDir("store"), isLocked: true }));
    const time = Math.floor(Date.now() / 1000);
    const packets = (await draftsOf(sent)).flatMap((draft, n) => {
      const packet = { id: `p${n}`, time, event: "message", ...draft };
      const cut = { ...packet, id: `cut${n}`, message: packet.message.slice(0, -1) };
      return [packet, ...draw(fc.subarray, [packet, { ...packet, id: `retry${n}` }, cut])];
    });
    const shuffled = draw(fc.shuffledSubarray, packets, { minLength: packets.length });
    while (shuffled.length > 0) await ingest(mailbox.bus, shuffled.splice(0, draw(fc.integer, { min: 1, max: 4 })));

    const page = {};
    await readInbox(mailbox, { limit: 20, mode: "read", format: "json" }, (shown) => Object.assign(page, shown));
    expect(page.messages.map(({ body }) => Buffer.from(body).toString()).reverse()).toEqual(sent);
    expect(page.messages.filter(({ trust, incomplete }) => trust !== "verified" || incomplete)).toEqual([]);
    expect(page.warnings).toEqual([]);
  });
  await fc.assert(arrivesOnce, { seed: 1, numRuns: 100 });
});
