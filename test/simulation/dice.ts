import { randomBytes, seeded } from "../support/random.ts";

/** Every choice of a run comes from here. */
export function seededDice(seed) {
  const random = seeded(seed);
  const between = (least, most) => least + Math.floor(random() * (most - least + 1));
  return {
    random,
    between,
    chance: (probability) => probability > 0 && random() < probability,
    pick: (choices) => choices[between(0, choices.length - 1)],
    bytes: (length) => randomBytes(random, length),
    /** At most 12 hex digits. */
    id: (length = 12) => (2 ** 48 + between(0, 2 ** 48 - 1)).toString(16).slice(1, length + 1),
  };
}
