import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { draftOf, encodeMessage } from "../../src/protocol/encode.ts";
import { generateKeyPair, sign } from "../../src/protocol/signature.ts";
import { formatTags, parseTags } from "../../src/protocol/tags.ts";

const word = fc.stringMatching(/^\w[\w-]{0,20}$/);
const number = fc.integer({ min: 1, max: 1e14 });

test("tags parse back, in any order and beside a stranger's", () => {
  const fields = { id: word, hash: word, stream: word, replyTo: word, pre: word, seq: number, sentAt: number };
  const tags = fc.record(fields, { requiredKeys: ["id", "hash"] });
  const parsesBack = fc.property(tags, fc.boolean(), (sent, isReversed) => {
    const list = [...formatTags(sent), "warning", "colour=red"];
    expect(parseTags(isReversed ? list.reverse() : list)).toEqual({ ...sent });
  });
  fc.assert(parsesBack, { seed: 1, numRuns: 500 });
});

test("whatever tags say, an id that we take from them is a plain word", () => {
  const value = fc.oneof(word, fc.string());
  const isSafe = fc.property(value, value, (id, replyTo) => {
    const tags = parseTags(["bus=1", "h=x", `id=${id}`, `re=${replyTo}`]) ?? { id: "none", replyTo: "none" };
    expect(`${tags.id} ${tags.replyTo}`).toMatch(/^\w[\w-]* \w[\w-]*$/);
  });
  fc.assert(isSafe, { seed: 1, numRuns: 500 });
});

test("the fullest set of tags is within ntfy's 512 bytes", async () => {
  const edge = "\n".repeat(32);
  const body = Buffer.from(`${edge}${"a".repeat(3936)}${edge}`.repeat(16));
  const part = encodeMessage({ id: "i".repeat(12), title: "A→B: s", body, priority: 5 }, 4000).at(-1);
  const stamp = {
    sentAt: 2e12,
    stream: "s".repeat(8),
    seq: 1e9,
    skipped: 1e9,
    replyTo: "r".repeat(64),
    asks: 1,
    hops: 1e9,
  };
  const { tags } = await sign(draftOf(part, "t", stamp), "t", await generateKeyPair());
  expect(tags.join().length).toBeLessThanOrEqual(512);
});
