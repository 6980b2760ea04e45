export const BROADCAST = "ALL";
/** What `nameKey` makes of `ALL`. No agent can have it. */
export const BROADCAST_KEY = "all";
export const NAME_RULE = "up to 64 letters, digits and _, with - and . inside, and not all, and or to";

const ASCII = /^[ -~]*$/;
const MAX_NAME_LENGTH = 64;

/** For use in a pattern with the `u` flag. */
export const NAME_PATTERN = String.raw`[\p{L}\p{N}_][\p{L}\p{N}\p{M}_]*(?:[-.]+[\p{L}\p{N}\p{M}_]+)*`;
const WHOLE_NAME = new RegExp(`^${NAME_PATTERN}$`, "u");

/** Names are the same when their keys are: case and Unicode form do not count. */
export function nameKey(name: string): string {
  return ASCII.test(name) ? name.toLowerCase() : name.normalize("NFKC").toUpperCase().toLowerCase();
}

/** Words that join names in a title. */
export function isConnector(word: string): boolean {
  return /^(?:and|to)$/i.test(word);
}

export function isWord(text: string): boolean {
  return text.length <= MAX_NAME_LENGTH && WHOLE_NAME.test(text);
}

export function isName(text: string): boolean {
  return isWord(text) && !isConnector(text) && nameKey(text) !== BROADCAST_KEY;
}

/** Whether one of `keys` stands in the sender as whole words: `deploy-bot` has `bot`, `Abbott` does not. */
export function hasWordOf(sender: string, keys: readonly string[]): boolean {
  const spaced = (text: string): string => ` ${text.replace(/[^\p{L}\p{N}\p{M}]+/gu, " ")} `;
  return keys.some((key) => spaced(nameKey(sender)).includes(spaced(key)));
}
