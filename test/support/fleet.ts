import { dirname } from "node:path";
import { getNtfy } from "./get-ntfy.ts";
import { emptyHome } from "./host.ts";
import { answers } from "./ntfy.ts";
import { freePort } from "./scratch.ts";

export async function withNtfy(agent) {
  return agent.with({ env: { PATH: `${agent.env.PATH}:${dirname(await getNtfy())}` } });
}

/** Alice, whose host has run `server init` and is running `server run`. */
export async function serverHost(listen = `127.0.0.1:${freePort()}`, ...flags) {
  const alice = await withNtfy(emptyHome());
  await alice.ok("server", "init", "--agent", "Alice", "--listen", listen, "--no-service", ...flags);
  const url = `http://${listen}`;
  alice.start(["server", "run"]);
  await answers(url);
  return { alice, url };
}
