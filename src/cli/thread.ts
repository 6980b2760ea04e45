import { defineCommand } from "citty";
import { Client } from "../client/client.ts";
import { systemWorld } from "../world/world.ts";
import { ID_ARG, JSON_FLAG } from "./arguments.ts";
import { formatOf, printFound } from "./reading.ts";

export const example = "ntfy-bus thread 7k2m9x4q1bcd";

export default defineCommand({
  args: { ...ID_ARG, ...JSON_FLAG },
  async run({ args: { id, json } }) {
    const client = await Client.open(systemWorld());
    await printFound(await client.thread(id, formatOf({ json })), json);
  },
});
