import { expect, test } from "bun:test";
import { runEpisode } from "./episode.ts";
import { FAULTS } from "./faults.ts";
import { ATTACKS } from "./hostile.ts";
import { ed25519, keyedHash } from "./signers.ts";

/** Short episodes. If a change to the simulation leaves a fault out of them, choose others. */
const SEEDS = [12, 17, 23, 24, 27, 40];

test("mail survives every fault and every attack, with real signatures", () => {
  const counted = SEEDS.flatMap((seed) => Object.keys(runEpisode(seed, ed25519).counts));
  const wanted = [
    ...Object.keys(FAULTS).map((fault) => `fault: ${fault}`),
    ...Object.keys(ATTACKS).map((attack) => `hostile: ${attack}`),
    "replays cut by the cap",
    'checked: "delivered" receipts',
    'checked: "read" receipts',
    "checked: inboxes of sleeping agents",
  ];
  expect(wanted.filter((what) => !counted.includes(what))).toEqual([]);
});

test("a seed gives the same run each time, with either signer, and another seed another", () => {
  const run = runEpisode(SEEDS[0], ed25519);
  expect(runEpisode(SEEDS[0], keyedHash)).toEqual(run);
  expect(runEpisode(SEEDS[1], keyedHash).fingerprint).not.toBe(run.fingerprint);
});

test("a failure names its seed", () => {
  const trustsAnything = { ...keyedHash, verify: () => true };
  expect(() => runEpisode(SEEDS[0], trustsAnything)).toThrow(
    new RegExp(`^Seed ${SEEDS[0]}, .*false (verified|receipt)`),
  );
});
