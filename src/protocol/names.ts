export const BROADCAST = "ALL";
/** What `nameKey` makes of `ALL`. No agent can have it. */
export const BROADCAST_KEY = "all";
export const NAME_RULE = "up to 64 letters, digits and _, with - and . inside, and not all, and or to";

const ASCII = /^[ -~]*$/;
const MAX_NAME_LENGTH = 64;

const patterns = new Map<string, RegExp>();

/** Compiles a pattern in which NAME is a name. Unicode classes take half a millisecond, so ASCII text gets none. */
export function namePattern(template: string, flags: string, text: string): RegExp {
  const isAscii = ASCII.test(text);
  return patterns.getOrInsertComputed(`${isAscii} ${template}`, () => {
    const [first, rest] = isAscii ? ["\\w", "\\w"] : ["[\\p{L}\\p{N}_]", "[\\p{L}\\p{N}\\p{M}_]"];
    return new RegExp(template.replaceAll("NAME", `${first}${rest}*(?:[-.]+${rest}+)*`), `u${flags}`);
  });
}

/** Names are the same when their keys are: case and Unicode form do not count. */
export function nameKey(name: string): string {
  return ASCII.test(name) ? name.toLowerCase() : name.normalize("NFKC").toUpperCase().toLowerCase();
}

/** Words that join names in a title. */
export function isConnector(word: string): boolean {
  return /^(?:and|to)$/i.test(word);
}

export function isWord(text: string): boolean {
  return text.length <= MAX_NAME_LENGTH && namePattern("^NAME$", "", text).test(text);
}

export function isName(text: string): boolean {
  return isWord(text) && !isConnector(text) && nameKey(text) !== BROADCAST_KEY;
}

/** Whether one of `keys` stands in the sender as whole words: `deploy-bot` has `bot`, `Abbott` does not. */
export function hasWordOf(sender: string, keys: readonly string[]): boolean {
  const spaced = (text: string): string => ` ${text.replace(/[^\p{L}\p{N}\p{M}]+/gu, " ")} `;
  return keys.some((key) => spaced(nameKey(sender)).includes(spaced(key)));
}
