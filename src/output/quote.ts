import { isWord } from "../protocol/names.ts";

// Controls, line separators, bidi overrides and invisible tag characters: all can hide or fake text.
const HIDDEN = /[^\P{Cc}\t\n]|[\u2028\u2029\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;
/** What may be a tag: the character before it, and its start with any disguise still in it. */
const MAYBE_TAG = /(?<=(\w?))<(?=([^<>]{0,80}))/g;
/** The tags in which Claude Code, Codex and OpenCode wrap their own words to the model. */
const HARNESS_TAG = new RegExp(
  `^(?:antml:|(?:${[
    "[\\w-]+[-_](?:reminder|notification|instructions)",
    "(?:local-)?command-(?:name|message|args|stdout|stderr|caveat)|bash-(?:input|stdout|stderr)",
    "function_(?:calls|results)|tool_(?:use|use_error|result|call|response)|ide_(?:selection|opened_file|diagnostics)",
    "(?:teammate|cross-session|system|user-prompt-submit)-(?:message|hook)|persisted-output|new-diagnostics",
    "environment_context|user_(?:shell_command|action)|turn_aborted|model_switch|collaboration_mode",
    "available_skills|sandbox_violations|total_tokens|(?:shell|bash|task)_metadata|skill_content|task_result",
  ].join("|")})(?![\\w-]))`,
  "i",
);
/** Those of one word. Code has such words too, as in `<Event>` and `vector<user>`, so only the exact tag counts. */
const HARNESS_WORD =
  /^(?:(?:system|user|human|assistant|event|skill)\s*$|channel\s+source|(?:invoke|parameter)\s+name)/;
const HARNESS_END = /^(?:system|user|human|assistant|event|skill|channel|invoke|parameter)\s*$/;

/** Makes text from the bus inert: no terminal escapes, and no tag that a harness gives a meaning to. Code stays as written. */
export function defuse(text: string): string {
  return withoutControls(text).replace(MAYBE_TAG, (bracket, before, after) =>
    isHarnessTag(before, after) ? "‹" : bracket,
  );
}

function isHarnessTag(before: string, after: string): boolean {
  const plain = /^[ -~]*$/.test(after)
    ? after
    : after.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  // A model's own special tokens look like <|im_start|>.
  if (/^\|\w+\|/.test(plain)) return true;
  const [, slash, name = ""] = /^\s*(\/)?\s*(.*)/s.exec(plain) ?? [];
  if (HARNESS_TAG.test(name)) return true;
  return slash ? HARNESS_END.test(name) : HARNESS_WORD.test(plain) && (!before || plain.startsWith("system"));
}

export function withoutControls(text: string): string {
  return text.replace(HIDDEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function oneLine(text: string, maxLength = 200): string {
  return clip(defuse(text.slice(0, maxLength + 1).replace(/\s+/g, " ")), maxLength);
}

/** One line between quotes that the text cannot close. */
export function quoted(text: string, maxLength?: number): string {
  return `"${oneLine(text, maxLength).replaceAll('"', "”")}"`;
}

/** A name as it is; anything else that a sender called itself, in quotes. */
export function shownName(name: string): string {
  return isWord(name) ? name : quoted(name, 64);
}

/** Every line starts with a bar, and none of our own lines does. */
export function quoteBlock(text: string): string {
  return `│ ${defuse(text.replace(/\r\n/g, "\n").replace(/\n$/, "")).replaceAll("\n", "\n│ ")}`;
}

export function clip(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength - 1).toWellFormed()}…` : text;
}

export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
