import { defineCommand } from "citty";
import { BusError } from "../base/error.ts";
import { findCheckout } from "../config/checkout.ts";
import { runSetup } from "../setup/host/setup.ts";
import { type Choices, planConfig } from "../setup/identity/configure.ts";
import { askText, askYes, mayAsk } from "./prompts.ts";
import { HTTP_FLAG, SETUP_FLAGS, setupFrom } from "./setting-up.ts";

export const example =
  "ntfy-bus setup --agent Alice --endpoint https://ntfy.example.com\nntfy-bus setup --repo --agent Bob";

export default defineCommand({
  args: {
    endpoint: { type: "string", valueHint: "URL|local", description: "The ntfy server, or local for this host only" },
    topic: { type: "string", valueHint: "T", description: "The topic (default agent-bus)" },
    repo: { type: "boolean", description: "Give this repo an identity of its own" },
    "swap-password": { type: "boolean", description: "Get a token with the password, and use that from now on" },
    "keep-credentials": { type: "boolean", description: "Send the credentials of the old server to the new one" },
    ...HTTP_FLAG,
    ...SETUP_FLAGS,
  },
  async run({ args }) {
    const given = { agent: args.agent, endpoint: args.endpoint, topic: args.topic, repo: args.repo };
    const isAsking = mayAsk(args.yes);
    const choices = isAsking ? await askForTheRest(given) : given;
    await runSetup({
      ...(await setupFrom(args, args["swap-password"])),
      ...choices,
      allowsHttp: args["allow-http"],
      mayKeepCredentials: async (owner, origin) =>
        args["keep-credentials"] || (isAsking && askYes(`Send the credentials for ${owner} to ${origin} too?`, false)),
    });
  },
});

async function askForTheRest(given: Choices): Promise<Choices> {
  const { host } = (await planConfig({})).identity;
  const isOpen = Object.values(given).every((value) => value === undefined);
  const mayBeRepo = isOpen && !host.isLifeOs && findCheckout(process.cwd()) !== undefined;
  const repo =
    given.repo || (mayBeRepo && (await askYes("Give this repo a name of its own, apart from the host's?", false)));
  if (
    given.repo &&
    !host.isLifeOs &&
    host.isLocked &&
    !(await askYes("Allow per-repo identities on this host?", true))
  ) {
    throw new BusError("other", "Nothing was changed.", "Run `ntfy-bus setup` for one identity on the whole host.");
  }
  const { name, bus } = (await planConfig({ ...given, repo })).identity;
  const agent = given.agent ?? (await askText("What is this agent's name on the bus?", name));
  if (repo || given.endpoint) return { ...given, repo, agent };
  const endpoint = await askText("Which bus? An ntfy server's URL, or local for this host only.", bus.endpoint);
  return { ...given, agent, endpoint: endpoint === bus.endpoint ? undefined : endpoint };
}
