// Runs every suite but the harness one, on one binary. Arguments go to `bun test`.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { binary, ROOT } from "./binary.ts";
import { getNtfy } from "./get-ntfy.ts";

const NEEDS_SERVER = ["server", "faults"];
const NOT_SUITES = ["support", "bench", "harness"];

const folders = readdirSync(join(ROOT, "test"), { withFileTypes: true }).filter((entry) => entry.isDirectory());
let suites = folders.map(({ name }) => name).filter((name) => !NOT_SUITES.includes(name));
if (process.platform === "darwin") {
  console.error(`ntfy's macOS build has no server, so these suites are not run: test/${NEEDS_SERVER.join(", test/")}`);
  suites = suites.filter((name) => !NEEDS_SERVER.includes(name));
} else {
  process.env.NTFY_BIN = await getNtfy();
}

const given = process.argv.slice(2);
const args = given.length > 0 ? given : suites.map((name) => `./test/${name}/`);
const env = { ...process.env, NTFY_BUS_BIN: binary() };
const stdio = ["ignore", "inherit", "inherit"];
process.exit(
  await Bun.spawn([process.execPath, "test", "--parallel=4", "--timeout=60000", ...args], { cwd: ROOT, env, stdio })
    .exited,
);
