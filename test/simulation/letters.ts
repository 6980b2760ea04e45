// The mail that the simulated agents write.

/** Has characters of every length in UTF-8, and whitespace that ntfy trims from an edge. */
const PROSE = "The gate is green. Größe: 5 €, 完成 🚀\u00a0\n\t";

export function writeLetter(dice, from, names, subject) {
  const others = names.filter((name) => name !== from);
  const kind = dice.random();
  const to = kind < 0.03 ? ["ALL"] : [...new Set([dice.pick(others), ...(kind < 0.1 ? [dice.pick(others)] : [])])];
  return { from, to, subject, priority: dice.pick([2, 3, 3, 3, 3, 4]), body: writeBody(dice, subject) };
}

function writeBody(dice, subject) {
  const kind = dice.random();
  // For the bulk topic, in several parts, as base64, and then in one packet.
  if (kind < 0.0005) return dice.bytes(dice.between(48_001, 60_000));
  if (kind < 0.01) return Buffer.from(subject + PROSE.repeat(dice.between(90, 250)));
  if (kind < 0.015) return dice.bytes(dice.between(1, 5000));
  return Buffer.from(`${dice.pick(["", "", " ", "\n"])}${subject} ${PROSE.slice(0, dice.pick([0, 18, 19, 40]))}`);
}
