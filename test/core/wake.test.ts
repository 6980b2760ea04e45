import { expect, test } from "bun:test";
import { ASK_GRACE, chooseSession, firstWake, hopsAfterWake, wakeAfter } from "../../src/wake/lifecycle.ts";

const first = (facts) => firstWake({ owner: null, isPastHopLimit: false, isAwaited: false, now: 0, ...facts });
const ring = (wake, session) => wakeAfter(wake, { type: "ring", session, now: 0, interval: 10 });
const choose = (wake, choice) => chooseSession(wake, { sessions: ["a", "b"], isOwnerExpected: false, ...choice });

test("mail is due at once, unless an ask waits for it or it is past the hop limit", () => {
  expect(first()).toMatchObject({ state: "due", due_at: null });
  expect(first({ isAwaited: true })).toMatchObject({ state: "deferred", due_at: ASK_GRACE });
  expect(first({ isAwaited: true, isPastHopLimit: true }).state).toBe("held");
});

test("each session is rung three times, ever more slowly, and then the mail rests until a newcomer", () => {
  const rings = [];
  let wake = first();
  for (let session = choose(wake); session; session = choose(wake)) {
    wake = ring(wake, session);
    rings.push(`${session}${wake.due_at}`);
  }
  expect(rings).toEqual(["a10", "a20", "a40", "b10", "b20", "b40"]);
  const resting = wakeAfter(wake, { type: "exhausted" });
  expect(resting).toMatchObject({ state: "resting", due_at: null });
  expect(choose(resting, { newcomer: "a" })).toBe("a");
});

test("an answer is for the session that asked, for as long as that may come back", () => {
  expect(choose(first({ owner: "b" }))).toBe("b");
  expect(choose(first({ owner: "c" }), { isOwnerExpected: true })).toBeUndefined();
  expect(choose(first({ owner: "c" }))).toBe("a");
});

test("a session is not woken by its own mail", () => {
  expect(choose({ ...first(), sent_by: "a" })).toBe("b");
  expect(choose({ ...first(), sent_by: "a" }, { sessions: ["a"] })).toBeUndefined();
});

test("one claim cannot use up a session's hops, but two agents that answer each other do", () => {
  expect(hopsAfterWake(0, 100, 100)).toBe(10);
  expect(hopsAfterWake(7, 0, 100)).toBe(7);
  let [ann, bob] = [0, 0];
  for (let round = 0; round < 50; round++) {
    bob = hopsAfterWake(bob, ann, 100);
    ann = hopsAfterWake(ann, bob, 100);
  }
  expect(ann).toBe(100);
});
