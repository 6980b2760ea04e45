import { expect, test } from "bun:test";
import { COMMANDS } from "../../src/cli/commands.ts";
import { emptyHome, host } from "../support/host.ts";

test.each([
  [["send", "Bob", "s", ""], "body is empty"],
  [["send", "Bob", "s", "-"], "stdin is empty"],
  [["send", "Bob", "s"], "BODY is missing"],
  [["send", "Bob", "s", "two", "words"], "too many arguments"],
  [["send", "Bob Smith", "s", "b"], 'Cannot route to "Bob Smith"'],
  [["send", "Bob:", "s", "b"], "Cannot route"],
  [["send", "Bob,", "s", "b"], "Cannot route"],
  [["send", "Bob", "one\ntwo", "b"], "newline"],
  [["send", "Bob", "é".repeat(510), "b"], "limit is 1024"],
  [["send", "Bob", "s", "b", "--urgent"], "Unknown flag --urgent"],
  [["send", "Bob", "s", "-h"], "put -- before it"],
  [["send", "Bob", "s", "b", "--priority", "loud"], "Expected one of"],
  [["send", "Bob", "s", "b", "--timeout", "soon"], "number of seconds"],
  [["inbox", "--limit"], "needs a value"],
  [["inbox", "--limit", "0"], "whole number"],
  [["read", "nothing"], "No message has the id"],
  [["sned"], "Unknown command"],
])("%j is refused with one line, and nothing is sent", async (args, cause) => {
  const alice = await host("Alice");
  const result = await alice.run(...args);
  expect({ code: result.code, stdout: result.stdout }).toEqual({ code: 2, stdout: "" });
  expect(result.stderr).toMatch(/^ntfy-bus: .*\n$/);
  expect(result.stderr).toContain(cause);
  expect(await alice.json("sent")).toEqual([]);
});

test("bodies that look like flags, files or shell are text", async () => {
  const me = await host("Me");
  const bodies = ["@/etc/passwd", `it's "$HOME" \`id\``, "- item", "--- a/file", "-1", "  edges \n\n"];
  for (const body of bodies) await me.send("Me", "s", body);
  await me.ok("send", "--", "Me", "s", "-h");
  expect((await me.json("inbox")).map(({ body }) => body).reverse()).toEqual([...bodies, "-h"]);
});

test("a long title is sent, with a warning", async () => {
  const me = await host("Me");
  expect((await me.ok("send", "Me", "s".repeat(90), "b")).stderr).toContain("97 characters");
  expect(await me.json("inbox")).toMatchObject([{ subject: "s".repeat(90) }]);
});

test("every command has help with an example, before any setup", async () => {
  const nobody = emptyHome();
  for (const name of Object.keys(COMMANDS)) {
    expect((await nobody.ok(...name.split(" "), "--help")).stdout.split("EXAMPLE")[1]).toContain(`ntfy-bus ${name}`);
  }
  const result = await nobody.run("inbox");
  expect(result.code).toBe(3);
  expect(result.stderr).toContain("ntfy-bus setup");
});

test("an error reaches a stderr that is a file, every time", async () => {
  const result = await emptyHome().shell("for n in $(seq 20); do ntfy-bus inbx 2>>log; done; cat log");
  expect(result.lines).toEqual(Array(20).fill(expect.stringContaining("Unknown command")));
});
