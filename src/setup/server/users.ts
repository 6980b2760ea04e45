import * as v from "valibot";
import { BusError, hasCode } from "../../base/error.ts";
import { writeWhole } from "../../base/write-file.ts";
import { basicAuthorization } from "../../config/credentials.ts";
import { readRecord } from "../../config/records.ts";
import { isName, NAME_RULE, nameKey } from "../../protocol/names.ts";
import { bulkTopic, controlTopic, hexDigest, newId } from "../../protocol/packet.ts";
import { notNtfy } from "../../transport/ntfy-errors.ts";
import { readJson, request } from "../../transport/ntfy-http.ts";
import { REQUEST_TIMEOUT } from "../../transport/transport.ts";
import { tokenSchema } from "../identity/token.ts";
import { remove } from "../plan/changes.ts";
import { TIER } from "./program.ts";
import { ADMIN, ownUrl, type Settings, serverPath } from "./settings.ts";

// Hosts and phones, as users of the running server. Its admin API is used because, unlike ntfy's command line, it
// also closes the streams of a user that it deletes.

const loginSchema = v.object({ user: v.string(), password: v.string(), token: v.string() });
const usersSchema = v.array(v.object({ username: v.string() }));

export type Login = v.InferOutput<typeof loginSchema>;

/** The same name gets the same login again, so a lost code can be printed anew without cutting its host off. */
export async function admit(settings: Settings, name: string, topic: string): Promise<Login> {
  const username = userFor(name);
  const kept = readRecord(loginPath(username), loginSchema);
  const login: Login = kept ?? { user: username, password: newId(20), token: "" };
  if (!kept) {
    if (await hasUser(settings, username)) await call(settings, "DELETE", "/v1/users", { username });
    await call(settings, "POST", "/v1/users", { username, password: login.password, tier: TIER });
    const asUser = basicAuthorization(username, login.password);
    const answer = await call(settings, "POST", "/v1/account/token", { label: "ntfy-bus", expires: 0 }, asUser);
    if (!v.is(tokenSchema, answer)) throw notNtfy(ownUrl(settings), "it gave no token");
    login.token = answer.token;
  }
  for (const granted of [topic, controlTopic(topic), bulkTopic(topic)]) {
    await call(settings, "POST", "/v1/users/access", { username, topic: granted, permission: "read-write" });
  }
  writeWhole(loginPath(username), JSON.stringify(login));
  return login;
}

export async function revoke(settings: Settings, name: string): Promise<void> {
  const username = userFor(name);
  if (!(await hasUser(settings, username))) {
    throw new BusError("usage", `${name} has no invitation.`, "Give the name that `ntfy-bus invite` was given.");
  }
  await call(settings, "DELETE", "/v1/users", { username });
  for (const change of remove(loginPath(username))) await change.apply();
}

/** ntfy's user names are ASCII. */
function userFor(name: string): string {
  if (!isName(name))
    throw new BusError("usage", `${JSON.stringify(name)} cannot be a name.`, `A name is ${NAME_RULE}.`);
  const key = nameKey(name);
  return `bus-${/^[\w.-]{1,50}$/.test(key) ? key : hexDigest(key, 12)}`;
}

function loginPath(username: string): string {
  return serverPath("logins", `${username}.json`);
}

async function hasUser(settings: Settings, name: string): Promise<boolean> {
  const users = await call(settings, "GET", "/v1/users");
  if (!v.is(usersSchema, users)) throw notNtfy(ownUrl(settings), "it gave no list of users");
  return users.some(({ username }) => username === name);
}

async function call(settings: Settings, method: string, path: string, body?: object, login?: string): Promise<unknown> {
  const token = settings["auth-tokens"].find((entry) => entry.startsWith(`${ADMIN}:`))?.split(":")[1];
  const server = { endpoint: ownUrl(settings), authorize: async () => login ?? `Bearer ${token}` };
  try {
    return await readJson(
      await request(server, path, { method, body: JSON.stringify(body), timeout: REQUEST_TIMEOUT }),
    );
  } catch (error) {
    if (!hasCode(error, "unauthorized")) throw error;
    const next = "If another ntfy has that address, choose a free one with `ntfy-bus server init --listen HOST:PORT`.";
    throw new BusError("unauthorized", `The server at ${server.endpoint} does not know this host's admin token.`, next);
  }
}
