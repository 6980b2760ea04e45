import { findThread } from "../mail/reading/browse.ts";
import { defineCommand, ID_ARG, JSON_FLAG } from "./arguments.ts";
import { openFreshMailbox, printFound } from "./reading.ts";

export default defineCommand({
  example: "ntfy-bus thread 7k2m9x4q1bcd",
  args: { ...ID_ARG, ...JSON_FLAG },
  run: async ({ id, json }) => printFound(await findThread(await openFreshMailbox(), id, json ? "json" : "text"), json),
});
