import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../package.json";
import { binary, ROOT } from "../support/binary.ts";
import { emptyHome } from "../support/host.ts";
import { checkoutFiles } from "./checkout.ts";
import { unknownCommands } from "./shown-commands.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const SHIPPED = checkoutFiles().filter((path) => !path.startsWith("test/"));
const WIRING = /^(units\/|bin\/|skill\/(bin|hooks|monitors)\/|build\/.*\.sh$)/;
const matches = (pattern) => (text) => text.match(pattern) ?? [];
const withoutComments = (text) => text.replace(/^\s*#.*|<!--[\s\S]*?-->/gm, "");

/** Each has the files that it covers, a finder, and samples that the finder must catch. */
const RULES = {
  "machine path": {
    find: matches(/(?<![\w.~}-])(\/(home|Users)\/[\w.-]+|\/(root|work|opt\/tools)\/|[A-Z]:\\Users)/g),
    samples: ["ExecStart=/home/kim/bin/x", '"/Users/kim"', "cd /root/x"],
  },
  secret: {
    find: matches(
      /\btk_[a-z0-9]{29}\b|\bgh[pousr]_\w{30,}|\bsk-[\w-]{30,}|BEGIN [A-Z ]*PRIVATE KEY|\b[A-Z_]*(TOKEN|PASSWORD|SECRET)=['"]?[\w+/-]{8,}|:\/\/\w+:[\w+-]{8,}@/g,
    ),
    samples: [`tk_${"a1b".repeat(9)}cd`, "NTFY_PASSWORD='hunter2hunter2'", "https://kim:hunter2hunter2@host"],
  },
  "configured identity": {
    files: /(?<!\.md)$/,
    find: matches(/\bagent_id"?\s*[:=]\s*"(?!My\w*Agent"|NAME")\w+"/g),
    samples: ['{ "agent_id": "Alice" }', 'agent_id: "Kim"'],
  },
  "agent name in a unit, hook or script": {
    files: WIRING,
    find: (text) => matches(/\b(Alice|Bob|Carol|Dave)\b|(--agent[ =]|EXPECT_AGENT=)\w+/g)(withoutComments(text)),
    samples: ["Environment=EXPECT_AGENT=Kim", "setup --agent Kim", "<string>Bob</string>"],
  },
  "plugin-cache path in a unit, hook or script": {
    files: WIRING,
    find: (text) => matches(/plugins\/(cache|marketplaces)/g)(withoutComments(text)),
    samples: ["ExecStart=%h/.claude/plugins/cache/ntfy-bus/0.1.0/bin/ntfy-bus"],
  },
  "other version": {
    files: /(?<!bun\.lock)$/,
    find: (text) =>
      [...text.matchAll(/(?:"version": "|ntfy-bus[ @-]v?)(\d+\.\d+\.\d+)/g)]
        .map(([, found]) => found)
        .filter((found) => !version.startsWith(found)),
    samples: ['"version": "0.0.9"', "ntfy-bus-0.0.9.tgz"],
  },
  "unknown command or flag": {
    files: /^(README\.md|(docs|skill)\/.*\.md)$/,
    find: unknownCommands,
    samples: [
      "`ntfy-bus frobnicate`",
      "`ntfy-bus inbox [--frob]`",
      "`ntfy-bus inbox --no-json`",
      '```sh\ngit diff | ntfy-bus send Bob "x" - \\\n  --frob=1\n```',
    ],
  },
};

for (const [name, { files = /./, find, samples }] of Object.entries(RULES)) {
  test(`no ${name} ships`, async () => {
    for (const sample of samples) expect(await find(sample), sample).not.toBeEmpty();
    const paths = SHIPPED.filter((path) => files.test(path));
    expect(paths).not.toBeEmpty();
    const found = [];
    for (const path of paths) found.push(...(await find(read(path))).map((what) => `${path}: ${what}`));
    expect(found).toEqual([]);
  });
}

test("no config or credentials file ships", () => {
  const isPrivate = (path) => /(^|\/)(ntfy-bus\.config\.json|\.env|\.npmrc)$/.test(path);
  expect(isPrivate(".claude/ntfy-bus.config.json")).toBe(true);
  expect(checkoutFiles().filter(isPrivate)).toEqual([]);
});

test("the binary does not hold the path that it was built in", () => {
  expect(readFileSync(binary()).includes(join(ROOT, "src/commands"))).toBe(false);
});

test("the binary and the plugin have the package's version", async () => {
  expect((await emptyHome().ok("--version")).stdout).toBe(`${version}\n`);
  expect(JSON.parse(read("skill/.claude-plugin/plugin.json")).version).toBe(version);
});
