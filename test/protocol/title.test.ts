import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { hasWordOf, isName, nameKey } from "../../src/protocol/names.ts";
import { formatTitle, isAddressed, makeRoute, parseTitle } from "../../src/protocol/title.ts";
// The answers in this file are model-labelled.
import cases from "./routing-cases.json";

test.each(cases)("$title for $me: $addressed", ({ title, me, addressed }) => {
  expect(isAddressed(parseTitle(title).to, [nameKey(me), "all"])).toBe(addressed);
});

test("whatever we emit parses back", () => {
  const unit = fc.constantFrom(..."aoOtTnd019_-.éß太\u0301");
  const name = fc.string({ unit, minLength: 1, maxLength: 6 }).filter(isName);
  const recipients = fc.uniqueArray(fc.oneof(name, fc.constant("ALL")), { minLength: 1, selector: nameKey });
  const subject = fc.string({ unit: fc.oneof(fc.constantFrom(":", "→", "->", " to ", " ", "[", "]"), unit) });
  const parsesBack = fc.property(name, recipients, subject, (from, to, text) => {
    expect(parseTitle(formatTitle(makeRoute(from, to.join(","), text)))).toEqual({ from, to, subject: text.trim() });
  });
  fc.assert(parsesBack, { seed: 1, numRuns: 2000 });
});

test("a muted word matches whole words only", () => {
  const muted = ["deploy-bot", "Bot", "Uptime bot", "Abbott", "robots"].filter((name) => hasWordOf(name, ["bot"]));
  expect(muted).toEqual(["deploy-bot", "Bot", "Uptime bot"]);
});
