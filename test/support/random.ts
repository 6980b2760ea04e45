/** A seeded source of numbers in [0, 1), so that a failing run can be repeated. */
export function seeded(seed) {
  let step = 0;
  return () => Number(Bun.hash(`${seed} ${step++}`) >> 11n) / 2 ** 53;
}

export function randomBytes(random, length) {
  const key = Bun.SHA256.hash(String(random()));
  const cipher = process.getBuiltinModule("node:crypto").createCipheriv("aes-256-ctr", key, Buffer.alloc(16));
  return cipher.update(Buffer.alloc(length));
}
