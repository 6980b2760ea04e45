import { expect, test } from "bun:test";
import { soak } from "./soak.ts";

test("through cuts, stalls, truncation and kill -9, nothing is lost, doubled or altered", async () => {
  const { accepted, copies, faults, ...damage } = await soak(1000, 1);
  expect(damage).toEqual({ lost: 0, doubled: 0, altered: 0, unconfirmed: 0 });
  expect(accepted).toBeGreaterThan(500);
  expect(copies).toBeGreaterThan(accepted);
  const kinds = ["cut stream", "cut publish", "stall", "truncated upload", "killed capturer", "killed server"];
  expect(Object.keys(faults)).toEqual(expect.arrayContaining(kinds));
}, 240_000);
