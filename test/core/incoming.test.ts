import { describe, expect, test } from "bun:test";
import { deliveryAfter } from "../../src/inbox/lifecycle.ts";
import { ASK_AGAIN_AFTER, missingBodyAfter } from "../../src/inbox/missing-body.ts";
import { CONFIRM_AFTER, cursorAfter, FIRST_CURSOR } from "../../src/sync/cursor.ts";

describe("a delivery", () => {
  const UNREAD = { state: "unread", receipt: "due", read_to: 0 };
  const after = (row, ...events) =>
    events.reduce((now, event) => Object.assign(now, deliveryAfter(now, event)), { ...row });
  const excerpt = (start, end) => ({ type: "excerpt", start, end, total: 30, now: 1 });
  const confirmed = (state) => ({ type: "confirmed", state });

  test("is read once it has been shown, and a preview is not enough", () => {
    const previewed = after(UNREAD, { type: "previewed", now: 1 });
    expect([previewed.state, after(previewed, { type: "shown" }).state]).toEqual(["previewed", "read"]);
  });

  test("is read in stretches only if none is skipped", () => {
    expect(after(UNREAD, excerpt(0, 10), excerpt(20, 30)).state).toBe("previewed");
    expect(after(UNREAD, excerpt(0, 10), excerpt(5, 20), excerpt(0, 10), excerpt(20, 30)).state).toBe("read");
  });

  test.each(["read", "history", "withheld"])("that is %s stays so", (state) => {
    for (const event of [{ type: "shown" }, { type: "previewed", now: 1 }, excerpt(0, 30), { type: "withdrawn" }]) {
      expect(deliveryAfter({ ...UNREAD, state }, event)).toBeUndefined();
    }
  });

  test("that is withdrawn while unread becomes history", () => {
    expect(after(UNREAD, { type: "withdrawn" }).state).toBe("history");
  });

  test("owes a receipt again when it is read or repeated, unless it never owed one", () => {
    const sent = after(UNREAD, confirmed("unread"));
    expect(sent.receipt).toBe("sent");
    for (const type of ["shown", "repeated"]) {
      expect(after(sent, { type }).receipt).toBe("due");
      expect(after({ ...UNREAD, receipt: "none" }, { type }).receipt).toBe("none");
    }
  });

  test("that is read while its first receipt is under way still owes the second", () => {
    expect(after(UNREAD, { type: "shown" }, confirmed("unread")).receipt).toBe("due");
  });
});

describe("a missing body", () => {
  const after = (status, ...types) =>
    types.reduce((now, type) => missingBodyAfter(now, { type, retryIn: 50 }, 1000), status);

  test("is fetched, and a failed fetch waits", () => {
    expect(after(undefined, "wanted")).toMatchObject({ state: "fetching", due_at: 1000 });
    expect(after(undefined, "wanted", "fetch-failed", "wanted")).toMatchObject({ failures: 1, due_at: 1050 });
    expect(after(undefined, "wanted", "ended")).toBeUndefined();
  });

  test("that the server lacks is asked for, and fetched when its header comes again", () => {
    const asked = after(undefined, "wanted", "lacking", "asked");
    expect(asked).toMatchObject({ state: "asked", due_at: 1000 + ASK_AGAIN_AFTER });
    expect(after(asked, "wanted", "asked")).toMatchObject({ state: "fetching", due_at: 1000, asks: 1 });
  });

  test("is asked for eight times at most", () => {
    const rounds = (count) => after(undefined, ...Array(count).fill(["wanted", "lacking", "asked"]).flat());
    expect([rounds(7).asks, rounds(8)]).toEqual([7, undefined]);
  });
});

describe("a cursor", () => {
  const poll = (cursor, startedAt, lastId) => cursorAfter(cursor, { startedAt, endedAt: startedAt + 100, lastId });
  const proposed = poll(FIRST_CURSOR, 0, "a");

  test("moves only when a second poll, started late enough, has covered the same ground", () => {
    expect(proposed.id).toBeNull();
    expect(poll(proposed, CONFIRM_AFTER + 99, "b")).toEqual(proposed);
    expect(poll(proposed, CONFIRM_AFTER + 100, "a")).toEqual({ state: "settled", id: "a" });
    expect(poll(proposed, CONFIRM_AFTER + 100, "b")).toMatchObject({ id: "a", candidate: "b" });
  });

  test("stays put after an empty poll", () => {
    expect(poll({ state: "settled", id: "a" }, 0, undefined)).toEqual({ state: "settled", id: "a" });
  });

  test("waits anew, and no longer, after the clock is set back", () => {
    const setBack = poll(proposed, -1e9, "a");
    expect([setBack.id, poll(setBack, -1e9 + 100 + CONFIRM_AFTER, "a").id]).toEqual([null, "a"]);
  });
});
