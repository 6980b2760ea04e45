import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { isTerminal } from "../output/print.ts";
import { readBody } from "../protocol/body.ts";
import { runSetup } from "../setup/host/setup.ts";
import { refuseClearText } from "../setup/identity/credentials.ts";
import { hasWholeCode, parseCode } from "../setup/server/invitation.ts";
import { askForPaste } from "./prompts.ts";
import { HTTP_FLAG, SETUP_FLAGS, setupFrom } from "./setting-up.ts";

export const example = 'ntfy-bus join\nprintf %s "$CODE" | ntfy-bus join --agent Bob';

export default defineCommand({
  args: {
    code: { type: "positional", required: false, description: "Leave it out: the code comes from a prompt or stdin" },
    ...HTTP_FLAG,
    ...SETUP_FLAGS,
  },
  async run({ args }) {
    if (args.code && args.code !== "-") {
      const next = "Run `ntfy-bus join` and paste it, or pipe it in.";
      throw new BusError("usage", "The code is a secret, and other users can see a command's arguments.", next);
    }
    const text = isTerminal(0)
      ? await askForPaste("Paste the code:", hasWholeCode)
      : await readBody(Bun.stdin.stream());
    const { name, ...invitation } = parseCode(text?.toString() ?? "");
    refuseClearText(invitation.endpoint, args["allow-http"]);
    await runSetup({ ...(await setupFrom(args)), ...invitation, suggestedName: name, allowsHttp: args["allow-http"] });
  },
});
