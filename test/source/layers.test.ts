import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../support/binary.ts";

const SRC = join(ROOT, "src");
const FILES = [...new Bun.Glob("*/**/*.ts").scanSync(SRC)];
const read = (file) => readFileSync(join(SRC, file), "utf8");
const layerOf = (file) => file.split("/")[0];
const filesWith = (pattern, files = FILES) => files.filter((file) => pattern.test(read(file))).sort();

/** In the order of the table in the architecture guide, so that it cannot drift. */
const LAYERS = [
  ...readFileSync(join(ROOT, "docs/architecture.md"), "utf8")
    .split("## Layers")[1]
    .split("\n## ")[0]
    .matchAll(/^\| `(\w+)`/gm),
].map(([, name]) => name);
const CORE = LAYERS.slice(LAYERS.indexOf("client"), LAYERS.indexOf("identity") + 1);

/** Static or dynamic, of values or of types. */
function importsOf(file, pattern = /(?:from |import ?\(?\s*)["'`](\.[^"'`]+\.ts)["'`]/g) {
  return [...read(file).matchAll(pattern)].map(([, path]) => join(dirname(file), path));
}

function expectNoCircle(nodes, targetsOf) {
  const cleared = new Set();
  const visit = (node, way) => {
    expect(way).not.toContain(node);
    if (cleared.has(node)) return;
    for (const target of targetsOf(node)) visit(target, [...way, node]);
    cleared.add(node);
  };
  for (const node of nodes) visit(node, []);
}

test("imports point down the layers", () => {
  expect([...new Set(FILES.map(layerOf))].sort()).toEqual(LAYERS.toSorted());
  const isUpward = (file, target) => LAYERS.indexOf(layerOf(target)) < LAYERS.indexOf(layerOf(file));
  expect(
    FILES.flatMap((file) => importsOf(file).flatMap((target) => (isUpward(file, target) ? `${file} > ${target}` : []))),
  ).toEqual([]);
});

test("every dynamic import names its file outright, so these tests see it", () => {
  expect(importsOf("cli/commands.ts")).toContain("cli/send.ts");
  expect(filesWith(/\bimport\((?!\s*")/)).toEqual([]);
});

test("no folder, at any depth, imports itself by way of others", () => {
  const folders = Map.groupBy(FILES, dirname);
  const importedBy = (folder) => (folders.get(folder) ?? []).flatMap((file) => importsOf(file).map(dirname));
  expectNoCircle(folders.keys(), (folder) => new Set(importedBy(folder)).difference(new Set([folder])));
});

test("no file loads itself by way of others", () => {
  expectNoCircle(FILES, (file) => importsOf(file, /^import (?!type)[^;]*"(\.[^"]+\.ts)"/gm));
});

test("only the store has SQL", () => {
  expect(new Set(filesWith(/\b(?:SELECT|INSERT|UPDATE|PRAGMA) |bun:sqlite/).map(layerOf))).toEqual(new Set(["store"]));
});

test("the core gets its clock, chance, files and network from its world", () => {
  const core = FILES.filter((file) => CORE.includes(layerOf(file)));
  const global =
    /\bprocess\.\w|Date\.now|new Date\(\)|performance\.now|set(?:Timeout|Interval)|Math\.random|Bun\.(?:sleep|file|spawn)|(?<![.\w])fetch\(|"node:/;
  expect(core).toContain("outbox/publisher.ts");
  expect(filesWith(global, core)).toEqual([]);
});

test.each([
  ["updateOutgoing", "outbox/lifecycle.ts"],
  ["updateDelivery", "inbox/lifecycle.ts"],
  ["saveMissingBody", "inbox/missing-body.ts"],
])("%s is called by its state machine alone", (name, owner) => {
  expect(filesWith(new RegExp(`(?<!function )\\b${name}\\(`))).toEqual([owner]);
});
