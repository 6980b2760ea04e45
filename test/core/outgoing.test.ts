import { expect, test } from "bun:test";
import { hasFailed, MOST_LOSSES, outgoingAfter } from "../../src/outbox/lifecycle.ts";
import { OUTGOING_STATES } from "../../src/store/schema.ts";

const QUEUED = { state: "queued", parts: 1, parts_sent: 0, seq: null, first_packet: null, resends: 0, losses: 0 };
const published = (id, index = 0) => ({ type: "published", index, echo: { id, time: 9 }, needsReceipt: true });
const lost = (packet) => ({ type: "lost", packet, error: "Lost." });
const after = (message, ...events) =>
  events.reduce((now, event) => Object.assign(now, outgoingAfter(now, event)), { ...message });

/** For each event, the states that it leaves, and for which. */
const MOVES = [
  [published("p"), { queued: "awaiting", resending: "awaiting", cancelled: "awaiting" }],
  [
    { ...published("p"), needsReceipt: false },
    { queued: "settled", resending: "settled", cancelled: "settled" },
  ],
  [{ type: "attempted", parts: 1, reference: "r" }, {}],
  [{ type: "delayed", error: "Away." }, {}],
  [{ type: "found", packet: "p" }, {}],
  [
    { type: "refused", error: "No.", code: "refused" },
    { queued: "failed", resending: "failed" },
  ],
  [{ type: "cancelled" }, { queued: "cancelled" }],
  [
    { type: "retried", place: 1, now: 1 },
    { failed: "queued", cancelled: "queued", abandoned: "queued" },
  ],
  [{ type: "moved" }, { awaiting: "settled", dormant: "settled", resending: "settled", abandoned: "failed" }],
  [lost("p"), { awaiting: "resending" }],
  [
    { type: "requested" },
    { awaiting: "resending", dormant: "resending", abandoned: "resending", settled: "resending" },
  ],
  [
    { type: "requested", error: "Too often." },
    { awaiting: "abandoned", dormant: "abandoned" },
  ],
  [
    { type: "confirmed" },
    Object.fromEntries(
      ["awaiting", "dormant", "resending", "abandoned", "failed", "cancelled"].map((state) => [state, "settled"]),
    ),
  ],
  [{ type: "unconfirmable" }, { awaiting: "dormant" }],
  [{ type: "revived" }, { dormant: "awaiting", settled: "awaiting" }],
];

test.each(MOVES)("%j moves only the states that it should", (event, moves) => {
  for (const state of OUTGOING_STATES) {
    expect([state, after({ ...QUEUED, state, first_packet: "p" }, event).state]).toEqual([
      state,
      moves[state] ?? state,
    ]);
  }
});

test("a message is published only with its last part, and a part counts once", () => {
  const half = after({ ...QUEUED, parts: 2 }, published("a"), published("again"));
  expect(half).toMatchObject({ state: "queued", parts_sent: 1, first_packet: "a", last_packet: "a" });
  expect(after(half, published("b", 1))).toMatchObject({ state: "awaiting", first_packet: "a", last_packet: "b" });
});

test("a verdict on an earlier publication says nothing about the present one", () => {
  const resent = after(QUEUED, published("old"), lost("old"), published("new"));
  expect(after(resent, lost("old"), { type: "found", packet: "old" })).toEqual(resent);
  expect(after(resent, { type: "found", packet: "new" }).is_seen).toBe(1);
});

test("a message that is lost too often fails, and a retry starts afresh", () => {
  let message = after(QUEUED, published("p"));
  for (let loss = 0; loss < MOST_LOSSES; loss++) message = after(message, lost("p"), published("p"));
  expect(hasFailed(message)).toBe(false);
  message = after({ ...message, seq: 7 }, lost("p"));
  expect([hasFailed(message), message.error]).toEqual([true, "Lost."]);
  expect(after(message, { type: "retried", place: 3, now: 5 })).toMatchObject({ ...QUEUED, error: null, n: 3 });
});

test("cancelling after an attempt does not promise that nothing went out", () => {
  const attempted = { type: "attempted", parts: 1, reference: "r", number: { stream: "s", seq: 1, skipped: 0 } };
  expect(after(QUEUED, { type: "cancelled" }).error).toBe("Cancelled.");
  expect(after(QUEUED, attempted, { type: "cancelled" }).error).toContain("may have reached the server");
});
