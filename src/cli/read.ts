import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { Client } from "../client/client.ts";
import { assertStdoutOpen } from "../output/print.ts";
import { systemWorld } from "../world/world.ts";
import { ID_ARG, JSON_FLAG, offsetOf } from "./arguments.ts";
import { formatOf, printReading, RAW_FLAG } from "./reading.ts";

export const example = "ntfy-bus read 7k2m9x4q1bcd\nntfy-bus read 7k2m --raw | git apply";

export default defineCommand({
  args: {
    ...ID_ARG,
    ...RAW_FLAG,
    offset: {
      type: "string",
      valueHint: "N",
      description: "Go on with a long text, which a session is shown in parts",
    },
    ...JSON_FLAG,
  },
  async run({ args }) {
    const request = { format: formatOf(args), offset: offsetOf(args.offset) };
    if (args.offset && request.format === "exact")
      throw new BusError("usage", "--raw and --json are never cut.", "Leave out --offset.");
    assertStdoutOpen();
    const client = await Client.open(systemWorld());
    await client.read(args.id, request, (reading) => printReading(reading, args));
  },
});
