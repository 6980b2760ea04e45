// The mail that the simulated agents write.

/** Has characters of every length in UTF-8, and whitespace that ntfy trims from an edge. */
const PROSE = "The gate is green. Größe: 5 €, 完成 🚀\u00a0\n\t";

export function writeLetter({ dice, agents, size }, from, subject) {
  const others = agents.map(({ name }) => name).filter((name) => name !== from);
  const kind = dice.random();
  const to = kind < 0.03 ? ["ALL"] : [...new Set([dice.pick(others), ...(kind < 0.1 ? [dice.pick(others)] : [])])];
  return { from, to, subject, priority: dice.pick([2, 3, 3, 3, 3, 4]), body: writeBody(dice, subject, size) };
}

/** An episode of any size has about 2 bodies for the bulk topic, 10 texts in parts, and 4 short binary bodies. */
function writeBody(dice, subject, size) {
  const kind = dice.between(1, size);
  if (kind <= 2) return dice.bytes(dice.between(48_001, 60_000));
  if (kind <= 12) return Buffer.from(subject + PROSE.repeat(dice.between(90, 250)));
  if (kind <= 16) return dice.bytes(dice.between(1, 5000));
  return Buffer.from(`${dice.pick(["", "", " ", "\n"])}${subject} ${PROSE.slice(0, dice.pick([0, 18, 19, 40]))}`);
}
