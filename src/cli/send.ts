import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { Client } from "../client/client.ts";
import { systemWorld } from "../world/world.ts";
import { ADDRESS_ARGS, BODY_ARGS, contentOf, DELIVERY_FLAGS, reportSent, sendOptions } from "./sending.ts";

export const example =
  'ntfy-bus send Bob "gate" "green"\ngit diff | ntfy-bus send Bob,Carol "patch" - --until delivered';

export default defineCommand({
  args: { ...ADDRESS_ARGS, ...BODY_ARGS, ...DELIVERY_FLAGS },
  async run({ args }) {
    const { to, subject } = args;
    if (args.until && /^\s*all\s*$/i.test(to))
      throw new BusError("usage", "Nobody confirms a broadcast.", "Name the recipients, or leave out --until.");
    const options = sendOptions(args.timeout, args.until);
    const client = await Client.open(systemWorld());
    await reportSent(await client.send({ to, subject, ...(await contentOf(args)) }, options), args.json);
  },
});
