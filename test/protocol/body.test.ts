import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { decodeText, packBulk, splitBody, unpackBulk } from "../../src/protocol/body.ts";

/** What ntfy does to a message. */
const throughNtfy = (text) =>
  text.replaceAll("\0", "").replace(/^\p{White_Space}+|\p{White_Space}+$/gu, "") || "triggered";
const joined = (parts) => Buffer.concat(parts.map((part) => decodeText(throughNtfy(part.message), part)));

const unit = fc.constantFrom("a", "|", " ", "\n", "\r\n", "\u0085", "\u00a0", "\ufeff", "é", "🙂", " ".repeat(40));
const text = fc.string({ unit, minLength: 1, maxLength: 60 }).map((value) => Buffer.from(value));
const bytes = fc.uint8Array({ minLength: 1, maxLength: 90 }).map((value) => Buffer.from(value));

test("split parts fit a packet, pass through ntfy, and join to the same bytes", () => {
  const joinsBack = fc.property(fc.oneof(text, bytes), fc.constantFrom(8, 48, 4000), (body, packetBytes) => {
    const parts = splitBody(body, packetBytes);
    for (const { message } of parts) expect(Buffer.byteLength(message)).toBeLessThanOrEqual(packetBytes + 2);
    expect(joined(parts)).toEqual(body);
  });
  fc.assert(joinsBack, { seed: 1, numRuns: 1500 });
});

test("a bulk body unpacks to the same bytes", async () => {
  const body = fc.uint8Array({ minLength: 1, maxLength: 10_000, size: "max" });
  const unpacks = fc.asyncProperty(body, async (sent) => {
    expect(Buffer.from(sent).equals(await unpackBulk(joined(packBulk(sent))))).toBe(true);
  });
  await fc.assert(unpacks, { seed: 1, numRuns: 30 });
});
