import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../support/binary.ts";

const SRC = join(ROOT, "src");
const FILES = [...new Bun.Glob("*/**/*.ts").scanSync(SRC)];
const read = (file) => readFileSync(join(SRC, file), "utf8");
const layerOf = (file) => file.split("/")[0];
/** In the order of the table in the architecture guide, so that it cannot drift. */
const LAYERS = [
  ...readFileSync(join(ROOT, "docs/architecture.md"), "utf8")
    .split("## Layers")[1]
    .split("\n## ")[0]
    .matchAll(/^\| `(\w+)`/gm),
].map(([, name]) => name);

function importsOf(file, pattern = /(?:from |import\()"(\.[^"]+\.ts)"/g) {
  return [...read(file).matchAll(pattern)].map(([, path]) => join(dirname(file), path));
}

test("imports point down the layers", () => {
  expect([...new Set(FILES.map(layerOf))].sort()).toEqual(LAYERS.toSorted());
  const isUpward = (file, target) => LAYERS.indexOf(layerOf(target)) < LAYERS.indexOf(layerOf(file));
  expect(
    FILES.flatMap((file) => importsOf(file).flatMap((target) => (isUpward(file, target) ? `${file} > ${target}` : []))),
  ).toEqual([]);
});

test("no file loads itself by way of others", () => {
  const cleared = new Set();
  const visit = (file, way) => {
    expect(way).not.toContain(file);
    if (cleared.has(file)) return;
    for (const target of importsOf(file, /^import (?!type)[^;]*"(\.[^"]+\.ts)"/gm)) visit(target, [...way, file]);
    cleared.add(file);
  };
  for (const file of FILES) visit(file, []);
});

test("only the store has SQL", () => {
  const withSql = FILES.filter((file) => /\b(?:SELECT|INSERT|UPDATE|PRAGMA) |bun:sqlite/.test(read(file)));
  expect(new Set(withSql.map(layerOf))).toEqual(new Set(["store"]));
});
