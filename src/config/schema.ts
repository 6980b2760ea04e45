import * as v from "valibot";
import { BusError } from "../base/error.ts";
import { notUtf8, readText } from "../base/files.ts";
import { isName, isWord, NAME_RULE } from "../protocol/names.ts";
import { normalEndpoint, TOPIC_PATTERN, TOPIC_RULE } from "./endpoint.ts";

const text = v.pipe(v.string("text in quotes"), v.trim());
/** A byte that is not UTF-8 is read as U+FFFD, and the path would then be another. */
const path = v.pipe(text, v.excludes("\uFFFD", "a path"));
const flag = v.boolean("true or false, without quotes");
const wholeNumber = v.pipe(v.number("a number"), v.integer("a whole number"), v.minValue(0, "0 or more"));
const variable = v.pipe(text, v.regex(/^(?:[A-Za-z_]\w*)?$/, "the name of a variable, such as NTFY_TOKEN"));

const nameList = v.pipe(
  v.union([v.string(), v.array(v.string())], 'a list of names, such as ["Bob", "ALL"] or "cron|bot"'),
  v.transform((value) => [value].flat().flatMap((entry) => entry.split("|").map((name) => name.trim()))),
  v.filterItems((name) => name !== ""),
  v.everyItem(isWord, "plain names joined by |; other regular expression syntax is not supported"),
);

const endpoint = v.pipe(
  text,
  v.transform(normalEndpoint),
  v.string('"local", or a URL such as https://ntfy.example.com with no login, query or fragment in it'),
);

const topic = v.pipe(text, v.regex(TOPIC_PATTERN, TOPIC_RULE));

const waker = v.object(
  {
    mode: v.nullish(v.pipe(text, v.toLowerCase()), "auto"),
    systemd_unit: v.nullish(text, "bus-waker.service"),
    pidfile: v.nullish(path, ""),
    cmdline_match: v.nullish(text, "bus-waker-daemon"),
    wakelog: v.nullish(path, ""),
    seen_ids: v.nullish(path, ""),
    noise_senders: v.nullish(nameList, ""),
    startup_tail: v.nullish(wholeNumber, 200),
    notify_hook: v.nullish(path, ""),
    notify_timeout_seconds: v.nullish(wholeNumber, 30),
    budget: v.nullish(wholeNumber, 30),
    budget_refill_seconds: v.nullish(wholeNumber, 120),
    max_hops: v.nullish(wholeNumber, 100),
    ring_again_seconds: v.nullish(v.pipe(wholeNumber, v.minValue(1, "1 or more")), 60),
  },
  "an object",
);

const statusline = v.object(
  {
    enabled: v.nullish(flag, true),
    show_when_down: v.nullish(flag, true),
    label: v.nullish(text, "BUS"),
    icon_armed: v.nullish(text, "⏻"),
    icon_down: v.nullish(text, "⏚"),
  },
  "an object",
);

const authEnv = v.object(
  { username: v.nullish(variable, ""), password: v.nullish(variable, ""), token: v.nullish(variable, "") },
  "an object",
);

const configSchema = v.object(
  {
    agent_id: v.nullish(
      v.pipe(
        text,
        v.check((name) => name === "" || isName(name), `a name: ${NAME_RULE}`),
      ),
      "",
    ),
    endpoint: v.nullish(endpoint, ""),
    topic: v.nullish(topic),
    auth_env: v.nullish(authEnv, {}),
    recipient_filters: v.nullish(nameList, ""),
    inbox_jsonl: v.nullish(path, ""),
    per_repo_identity_allowed: v.pipe(
      v.optional(v.unknown(), false),
      v.transform((value) => value === true || value === "true"),
    ),
    state_dir: v.nullish(path, ""),
    require_verified: v.nullish(flag, false),
    waker: v.nullish(waker, {}),
    statusline: v.nullish(statusline, {}),
  },
  "a JSON object",
);

export type Config = v.InferOutput<typeof configSchema>;
export type AuthEnv = Config["auth_env"];

export interface ConfigFile {
  path: string;
  source: string;
  config: Config;
}

/** Gives nothing if there is no such file. */
export function readConfig(path: string): ConfigFile | undefined {
  const source = readText(path);
  return source === undefined ? undefined : { path, source, config: parseConfig(source, path) };
}

export function parseConfig(source: string, path: string): Config {
  const result = v.safeParse(configSchema, parseConfigJson(source, path));
  if (result.success) return result.output;
  // The value is left out: people paste secrets where a variable's name belongs.
  const [issue] = result.issues;
  const key = v.getDotPath(issue) ?? "the content";
  if (String(issue.input).includes("\uFFFD")) throw notUtf8(path);
  throw new BusError("config", `${path}: ${key} is not valid.`, `Make it ${issue.message}.`);
}

function parseConfigJson(source: string, path: string): unknown {
  try {
    return JSON.parse(source);
  } catch (error) {
    if (source.startsWith("\uFFFD") || source.includes("\0")) throw notUtf8(path);
    const reason = (error as Error).message.replace(/^JSON Parse error: /, "").replace(/ "[^"]*"/, "");
    const next = "Fix its syntax: keys and text take straight double quotes, with no comments or trailing commas.";
    throw new BusError("config", `${path} is not valid JSON (${reason}).`, next);
  }
}
